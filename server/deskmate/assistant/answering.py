"""The route for a free question: gather, loop, cite."""

import asyncio
from dataclasses import replace

from langchain_core.utils.function_calling import convert_to_openai_tool

from deskmate.assistant.citations import cite, unlink_unread
from deskmate.assistant.conversation import Conversation
from deskmate.assistant.desk import Desk
from deskmate.assistant.edit_tool import EDIT_TOOL, EditRecorder
from deskmate.assistant.editing import TRIES, give_up, offer
from deskmate.assistant.gather import Gatherer
from deskmate.assistant.language import language_hint
from deskmate.assistant.loop import Loop
from deskmate.assistant.outcome import Outcome
from deskmate.assistant.prompts import prompt
from deskmate.assistant.routing import asks_for_edit, is_small_talk, may_need_a_tool, paths_in
from deskmate_tools.toolbox import Toolbox, calculate, workspace_tools


async def answer_question(desk: Desk) -> Outcome:
    transcript, text = desk.transcript, desk.question.text
    recorder = EditRecorder(desk.workspace, text) if desk.workspace else None
    tools = workspace_tools(desk.searcher, desk.budget()) if desk.searcher else []
    tools += [calculate, recorder.as_tool()] if recorder else [calculate]
    conversation = Conversation(desk, [convert_to_openai_tool(tool) for tool in tools])
    asked = transcript.prompt = f"{text}\n{language_hint(text)}".strip()
    room = await asyncio.to_thread(conversation.room_beside, asked)

    wants_edit, context = asks_for_edit(text), ""
    if is_small_talk(text):
        transcript.prompt = prompt("small_talk", text=asked)
    elif context := await Gatherer(desk, min(desk.shares.context, room * 2 // 5)).gather():
        kind = "request" if wants_edit else "question"
        transcript.prompt = prompt(kind, context=context, question=asked)
    is_a_sum = any(step.tool == calculate.name for step in transcript.steps)
    is_general = not (context or desk.model.knows_tools or may_need_a_tool(text))
    if (is_general or is_small_talk(text)) and not (desk.recent.turns or desk.model.knows_tools):
        # Such a model talks about tools that it is shown. Later in a thread they stay all the
        # same, since taking them out would cost the cached prefix.
        tools, conversation = [], Conversation(desk, [])
    loop = Loop(desk, conversation, Toolbox(tools))
    ending = await loop.run("none" if is_a_sum or is_general or is_small_talk(text) else "auto")
    if recorder and wants_edit and (context or paths_in(text)) and "```" in transcript.answer:
        # A small model tends to print the code that it should have proposed.
        while not recorder.changes and len(recorder.failures) < TRIES:
            if not await loop.insist_on(EDIT_TOOL, prompt("use_edit_tool")):
                break

    evidence = await asyncio.to_thread(list, filter(desk.is_current, conversation.evidence()))
    transcript.answer = unlink_unread(transcript.answer, evidence)
    outcome = Outcome(ending, cite(text, transcript.answer, evidence), conversation.history.cut)
    return await _with_edits(desk, recorder, outcome) if recorder else outcome


async def _with_edits(desk: Desk, recorder: EditRecorder, outcome: Outcome) -> Outcome:
    """Whatever the model claims, the last word on what became of its edits is ours."""
    if not recorder.changes and not recorder.failures:
        return outcome
    desk.transcript.say("\n\n" if desk.transcript.answer else "")
    if not recorder.changes:
        return replace(outcome, ending=give_up(desk, recorder.failures[-1]).ending)
    if recorder.failures:
        desk.transcript.notice(f"A further edit was rejected because {recorder.failures[-1]}.")
    offered = await offer(desk, list(recorder.changes.values()))
    ending = outcome.ending if offered.proposal else offered.ending
    return replace(outcome, ending=ending, proposal=offered.proposal)
