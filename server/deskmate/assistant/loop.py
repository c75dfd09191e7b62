"""The ReAct loop: thought, call and observation, until the model answers."""

import asyncio
import time
from collections.abc import Sequence

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage, ToolCall

from deskmate.assistant.conversation import Conversation
from deskmate.assistant.desk import Desk
from deskmate.assistant.prompts import prompt
from deskmate.assistant.transcript import Transcript
from deskmate.assistant.turn import Ending, Step
from deskmate.errors import DeskmateError, PromptTooLongError
from deskmate_memory.records import StoredStep
from deskmate_tools.toolbox import Toolbox

_TRIES_AT_FITTING = 4
_WHY = {
    Ending.OUT_OF_STEPS: "The limit of steps (`max_steps`) was reached",
    Ending.OUT_OF_TIME: "The time limit (`max_seconds`) was reached",
    Ending.REPEATED_CALL: "The model repeated a tool call",
    Ending.BROKEN_CALL: "The model twice wrote a tool call that could not be read",
}


class Loop:
    def __init__(self, desk: Desk, conversation: Conversation, toolbox: Toolbox) -> None:
        self._desk, self._conversation, self._toolbox = desk, conversation, toolbox

    async def run(self, first_choice: str) -> Ending:
        """With "none" the model should answer at once, but a server may call a tool anyway."""
        settings, transcript = self._desk.settings, self._desk.transcript
        deadline = time.monotonic() + settings.max_seconds
        for step in range(settings.max_steps):
            reply = await self._ask("auto" if step else first_choice)
            if reply.invalid_tool_calls and not reply.tool_calls:
                transcript.take_back()
                reply = await self._ask("auto", [HumanMessage(prompt("broken_call"))])
            if not reply.tool_calls:
                broken = bool(reply.invalid_tool_calls)
                return (
                    await self._conclude(Ending.BROKEN_CALL)
                    if broken
                    else ending_of(reply, transcript)
                )
            taken = [(step.tool, step.arguments) for step in transcript.steps if step.observation]
            calls = [c for c in reply.tool_calls if (c["name"], c["args"]) not in taken]
            if not calls:
                return await self._conclude(Ending.REPEATED_CALL)
            for call in calls[: settings.max_steps]:
                await self._take(call)
            if first_choice not in ("auto", "none"):  # a model that had to be told would call again
                closing = HumanMessage(prompt("from_result", question=self._desk.question.text))
                return ending_of(await self._ask("none", [closing]), transcript)
            if time.monotonic() > deadline + transcript.seconds_waiting:
                return await self._conclude(Ending.OUT_OF_TIME)
        return await self._conclude(Ending.OUT_OF_STEPS)

    async def insist_on(self, tool: str, request: str) -> bool:
        """After an answer, one forced call. False if the model still made none."""
        said = [AIMessage(self._desk.transcript.answer)] if self._desk.transcript.answer else []
        calls = (await self._ask(tool, [*said, HumanMessage(request)])).tool_calls
        if made := [call for call in calls if call["name"] == tool]:
            await self._take(made[0])
        return bool(made)

    async def _ask(self, tool_choice: str, closing: Sequence[BaseMessage] = ()) -> AIMessageChunk:
        desk = self._desk
        # The tools stay in the prompt even when they are off, so that the cached prefix holds.
        model = desk.model.bind_tools(list(self._toolbox.tools.values()), tool_choice=tool_choice)
        reply_tokens = desk.shares.reply
        for tries_left in reversed(range(_TRIES_AT_FITTING)):
            messages = await asyncio.to_thread(self._conversation.messages, closing)
            try:
                bound = model.bind(max_tokens=reply_tokens, lane=desk.lane(desk.transcript.lane))
                reply = await desk.call(bound, messages, desk.transcript.say)
                break
            except PromptTooLongError:
                if not tries_left:
                    raise
                self._conversation.tighten()
                reply_tokens = max(reply_tokens // 2, 16)
        return reply

    async def _take(self, call: ToolCall) -> None:
        transcript = self._desk.transcript
        thought = transcript.begin_step(Step(tool=call["name"], arguments=call["args"]))
        observation = await self._toolbox.run(call, self._desk.traced)
        transcript.observe(observation)
        transcript.steps.append(
            StoredStep(
                tool=call["name"],
                arguments=call["args"],
                thought=thought,
                observation=observation.text,
            )
        )

    async def _conclude(self, ending: Ending) -> Ending:
        desk = self._desk
        desk.transcript.take_back()
        desk.transcript.notice(f"{_WHY[ending]}, so this answer rests on what was found so far.")
        await self._ask("none", [HumanMessage(prompt("conclude", question=desk.question.text))])
        if not desk.transcript.answer.strip():
            read = ", ".join(dict.fromkeys(span.path for span in desk.transcript.spans))
            desk.transcript.say(f"I could not work out an answer. I read: {read or 'nothing'}.")
        return ending


def ending_of(reply: AIMessageChunk, transcript: Transcript) -> Ending:
    """For a reply that is meant to be the answer."""
    is_cut = reply.response_metadata.get("finish_reason") == "length"
    if not reply.text.strip():
        cure = "It used up `max_tokens` first: raise that." if is_cut else "Ask in other words."
        raise DeskmateError(f"The model gave an empty reply. {cure}")
    if is_cut:
        is_looping = reply.response_metadata.get("is_looping")
        where = (
            "where the model began to repeat itself"
            if is_looping
            else "at the limit (`max_tokens`)"
        )
        transcript.notice(f"The answer was cut off {where}.")
        return Ending.OUT_OF_TOKENS
    return Ending.ANSWERED
