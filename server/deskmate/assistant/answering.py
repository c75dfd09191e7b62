"""The route for a free question: gather, loop, cite."""

import asyncio
from dataclasses import dataclass, field

from langchain_core.utils.function_calling import convert_to_openai_tool

from deskmate.assistant.citations import cite, unlink_unread
from deskmate.assistant.conversation import Conversation
from deskmate.assistant.desk import Desk
from deskmate.assistant.gather import Gatherer
from deskmate.assistant.language import language_hint
from deskmate.assistant.loop import Loop
from deskmate.assistant.prompts import prompt
from deskmate.assistant.routing import is_small_talk
from deskmate.assistant.turn import Citation, Ending
from deskmate_memory.records import Cut
from deskmate_tools.toolbox import Toolbox, calculate, workspace_tools


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    citations: list[Citation] = field(default_factory=list)
    cut: Cut | None = None


async def answer_question(desk: Desk) -> Outcome:
    transcript, text = desk.transcript, desk.question.text
    tools = workspace_tools(desk.searcher, desk.budget()) if desk.searcher else []
    tools.append(calculate)
    conversation = Conversation(desk, [convert_to_openai_tool(tool) for tool in tools])
    loop = Loop(desk, conversation, Toolbox(tools))
    asked = transcript.prompt = f"{text}\n{language_hint(text)}".strip()
    room = await asyncio.to_thread(conversation.room_beside, asked)

    if is_small_talk(text):
        return Outcome(await loop.answer_directly(), cut=conversation.history.cut)
    if context := await Gatherer(desk, min(desk.shares.context, room * 2 // 5)).gather():
        transcript.prompt = prompt("question", context=context, question=asked)
    ending = await loop.run()

    evidence = await asyncio.to_thread(list, filter(desk.is_current, conversation.evidence()))
    transcript.answer = unlink_unread(transcript.answer, evidence)
    citations = cite(text, transcript.answer, evidence)
    return Outcome(ending, citations, conversation.history.cut)
