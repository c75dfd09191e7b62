"""The route for a free question: gather, loop, check, cite."""

import asyncio
from dataclasses import replace
from functools import partial

from langchain_core.utils.function_calling import convert_to_openai_tool

from deskmate.assistant import routing
from deskmate.assistant.chat_tools import reading_tools
from deskmate.assistant.citations import cite, unlink_unread
from deskmate.assistant.conversation import Conversation
from deskmate.assistant.desk import Desk
from deskmate.assistant.editing.attempts import TRIES, give_up, offer
from deskmate.assistant.editing.tool import EDIT_TOOL, EditRecorder
from deskmate.assistant.language import language_hint
from deskmate.assistant.loop import Loop
from deskmate.assistant.memory.recalling import Remembered, remember_for
from deskmate.assistant.outcome import Outcome
from deskmate.assistant.outside_tools import asked_for, outside_tools
from deskmate.assistant.prompts import prompt
from deskmate.assistant.retrieval.followups import parts_of
from deskmate.assistant.retrieval.gather import Gathered, Gatherer, stand_alone
from deskmate.assistant.retrieval.grounding import not_found, unsupported
from deskmate.assistant.retrieval.judging import Verdict
from deskmate.assistant.turn import Citation, Ending
from deskmate.edits.reply import fenced
from deskmate_memory.errors import StoreError
from deskmate_tools.errors import ToolError
from deskmate_tools.spans import Observation, Span
from deskmate_tools.toolbox import Toolbox


async def answer_question(desk: Desk) -> Outcome:
    text, focus = desk.question.text, desk.question.focus
    has_subject = (focus and focus.lines) or routing.is_general(text) or routing.asks_for_edit(text)
    if desk.searcher and not has_subject and len(parts := parts_of(text)) > 1:
        return await _answer_parts(desk, parts)
    return await _answer(desk)


async def _answer_parts(desk: Desk, parts: list[str]) -> Outcome:
    """Each finding is already an answer, so joining them takes no model."""
    transcript, findings, citations = desk.transcript, list[str](), []
    last, endings = desk.recent.last, set[Ending]()
    before = (last.question, last.answer) if last else ("", "")
    for part in parts:
        question = await asyncio.to_thread(stand_alone, desk, part, *before)
        transcript.own_step("investigate", {"question": question})
        finding, outcome, spans = await _answer_apart(desk, question)
        transcript.spans += spans
        findings.append(finding)
        citations += outcome.citations
        endings.add(outcome.ending)
        before = question, finding
    transcript.say("\n\n".join(findings))
    ending = endings.pop() if len(endings) == 1 else Ending.ANSWERED
    return Outcome(ending, list(dict.fromkeys(citations)))


async def _investigate(desk: Desk, question: str) -> Observation:
    finding, outcome, spans = await _answer_apart(desk, question)
    sources = [f"Source: {c.path}:{c.line}-{c.end_line}" for c in outcome.citations]
    return Observation("\n".join([finding, *sources]), spans)


async def _answer_apart(desk: Desk, question: str) -> tuple[str, Outcome, tuple[Span, ...]]:
    """The same loop in a context of its own. Only the finding and what it cites come back."""
    own = desk.apart(question)
    outcome = await _answer(own)
    cited = [
        Span.of(c.path, desk.workspace.lines(c.path), c.line, c.end_line)
        for c in outcome.citations
        if desk.workspace
    ]
    return own.transcript.answer.strip(), outcome, tuple(cited)


async def _answer(desk: Desk) -> Outcome:
    transcript, text, is_part = desk.transcript, desk.question.text, desk.transcript.is_part
    recorder = EditRecorder(desk.workspace, text) if desk.workspace and not is_part else None
    outside = await outside_tools(desk)
    tools = [*reading_tools(desk, None if is_part else partial(_investigate, desk)), *outside]
    tools += [recorder.as_tool()] if recorder else []
    conversation = await asyncio.to_thread(
        Conversation, desk, [*map(convert_to_openai_tool, tools)]
    )
    named_tool = asked_for(text, outside)
    gathered = await _prepare(desk, conversation, looks_outside=bool(named_tool))
    finding = gathered.finding
    # A model that knows tools may yet find it by other words; a small one would make it up.
    if finding and finding.verdict == Verdict.ABSENT and not desk.model.knows_tools:
        transcript.say(not_found(finding))
        return Outcome(Ending.NOT_FOUND)
    if gathered.uses and not desk.model.knows_tools:  # it would name only one of them
        return _list_uses(desk, gathered.uses)

    choice = _first_choice(desk, gathered, named_tool)
    if choice == "none" and not (desk.recent.turns or desk.model.knows_tools):
        # Such a model talks about tools that it is shown. Later in a thread they stay all the
        # same, since taking them out would cost the cached prefix.
        tools, conversation = [], await asyncio.to_thread(Conversation, desk, [])
    loop = Loop(desk, conversation, Toolbox(tools))
    transcript.is_held = bool(finding and finding.verdict != Verdict.ENOUGH)
    ending = await loop.run(choice)
    invented = unsupported(transcript.answer, conversation.text()) if finding else []
    if finding and transcript.is_held and invented:
        transcript.answer, ending = not_found(finding), Ending.NOT_FOUND
    elif invented:
        transcript.notice(f"Not in what was read, so check: {', '.join(invented[:5])}.")
    transcript.release()
    if recorder:
        await _insist_on_edit(desk, loop, recorder, gathered)

    evidence = await asyncio.to_thread(list, filter(desk.is_current, conversation.evidence()))
    transcript.answer = unlink_unread(transcript.answer, evidence)
    only_a_diff = not transcript.spans and any(s.tool == "git_diff" for s in transcript.steps)
    cited = [] if ending == Ending.NOT_FOUND or only_a_diff else evidence
    citations = cite(text, transcript.answer, cited, transcript.spans)
    outcome = Outcome(ending, citations, conversation.history.cut)
    return await _with_edits(desk, recorder, outcome) if recorder else outcome


def _list_uses(desk: Desk, uses: Observation) -> Outcome:
    desk.transcript.say(f"These places have that name:\n\n{fenced(uses.text)}")
    desk.transcript.prompt = desk.question.text  # else the thread would hold the list twice
    places = [Citation(path=s.path, line=s.line, end_line=s.end_line) for s in uses.spans]
    return Outcome(Ending.ANSWERED, places)


async def _prepare(desk: Desk, conversation: Conversation, *, looks_outside: bool) -> Gathered:
    """Puts the question, with what it needs, into the transcript's prompt."""
    transcript, text = desk.transcript, desk.question.text
    asked = transcript.prompt = f"{text}\n{language_hint(text)}".strip()
    room = await asyncio.to_thread(conversation.room_beside, asked)
    if routing.is_small_talk(text):
        transcript.prompt = prompt("small_talk", text=asked)
        return Gathered("")
    tokens, remembered = min(desk.shares.context, room * 2 // 5), Remembered()
    if not routing.asks_for_edit(text) or desk.facts:
        kept_from = await asyncio.to_thread(conversation.kept_from, tokens + desk.shares.recalled)
        with desk.transcript.surviving(StoreError):
            remembered = await asyncio.to_thread(remember_for, desk, kept_from)
    transcript.recalled, gathered = remembered.text, Gathered("")
    with desk.transcript.surviving(ToolError):  # such as an index that a full disk has no room for
        is_told = remembered.is_told or looks_outside
        gathered = await Gatherer(desk, tokens, is_told=is_told).gather()
    if context := "\n\n".join(filter(None, [gathered.context, remembered.text])):
        kind = "request" if routing.asks_for_edit(text) else "question"
        kind = kind if gathered.context else "with_memory"
        transcript.prompt = prompt(kind, context=context, question=asked)
    return gathered


def _first_choice(desk: Desk, gathered: Gathered, named_tool: str | None) -> str:
    """A model that was not trained on tools is told whether to use one, and which outside one."""
    text = desk.question.text
    if routing.is_small_talk(text) or any(s.tool == "calculate" for s in desk.transcript.steps):
        return "none"
    if desk.model.knows_tools:
        return "auto"
    return named_tool or ("auto" if gathered.context or routing.may_need_a_tool(text) else "none")


async def _insist_on_edit(
    desk: Desk, loop: Loop, recorder: EditRecorder, gathered: Gathered
) -> None:
    """A small model tends to print the code that it should have proposed."""
    text = desk.question.text
    has_target = gathered.context or routing.paths_in(text)
    if routing.asks_for_edit(text) and has_target and "```" in desk.transcript.answer:
        while not recorder.changes and len(recorder.failures) < TRIES:
            if not await loop.insist_on(EDIT_TOOL, prompt("use_edit_tool")):
                break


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
