"""Assembles each prompt of a turn so that it fits."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from deskmate.assistant.budget import count_messages
from deskmate.assistant.desk import Desk
from deskmate.assistant.instructions import instructions
from deskmate.errors import UsageError
from deskmate.model.chat import ToolSchema
from deskmate_memory.history import History, fit_history, step_messages
from deskmate_memory.records import StoredSpan
from deskmate_tools.spans import Span

_LEFT_OUT = "[Left out for lack of room.]"


class Conversation:
    """Stable text first, and appended to only, until there is no room."""

    def __init__(self, desk: Desk, tools: Sequence[ToolSchema]) -> None:
        self._desk, self._tools = desk, tools
        self._system = SystemMessage(instructions(desk))
        self._limit = desk.shares.prompt
        self._size = 0
        self.history = History([], desk.recent.cut, [])

    def room_beside(self, text: str) -> int:
        size = self._desk.model.count_prompt([self._system, HumanMessage(text)], self._tools)
        if size > self._limit:
            raise UsageError(
                f"The question takes {size} tokens with its instructions, and the model has room "
                f"for {self._limit}. Shorten it, or raise the `window` setting."
            )
        return self._limit - size

    def tighten(self) -> None:
        """The model found the last prompt too long, so our count was too low."""
        bare = [self._system, HumanMessage(self._desk.question.text)]
        self._limit = max(self._size * 2 // 3, self._desk.model.count_prompt(bare, self._tools))

    def messages(self, closing: Sequence[BaseMessage] = ()) -> list[BaseMessage]:
        desk = self._desk
        steps = list(desk.transcript.steps)
        shrinkable = [index for index, step in enumerate(steps) if step.observation]
        question = desk.transcript.prompt
        while True:
            current = [HumanMessage(question), *step_messages(steps), *closing]
            room = self._limit - desk.model.count_prompt([self._system, *current], self._tools)
            if room >= 0:
                break
            desk.transcript.notice("Some of what was read was left out to fit the model's window.")
            if shrinkable:
                index = shrinkable.pop(0)
                steps[index] = steps[index].model_copy(update={"observation": _LEFT_OUT})
            elif question != desk.question.text:
                question = desk.question.text
                desk.transcript.spans.clear()
            elif steps or closing:
                steps, closing = [], ()
            else:
                self.room_beside(question)
        budget = min(room, desk.shares.history)
        while True:
            self._fit_history(budget)
            messages = [self._system, *self.history.messages, *current]
            self._size = desk.model.count_prompt(messages, self._tools)
            if self._size <= self._limit:
                return messages
            budget = budget * 3 // 4

    def text(self) -> str:
        """All that the model has been told."""
        told = [self._system, *self.history.messages, *step_messages(self._desk.transcript.steps)]
        return "\n".join([self._desk.transcript.prompt, *(message.text for message in told)])

    def evidence(self) -> list[Span]:
        """All that the model was shown of the workspace in this thread, this turn's first."""
        return [*self._desk.transcript.spans, *map(_span, self.history.spans)]

    def _fit_history(self, budget: int) -> None:
        desk = self._desk
        self.history = fit_history(
            desk.recent,
            budget,
            lambda messages: count_messages(desk.model, messages),
            desk.workspace.version if desk.workspace else str,
        )
        if count := self.history.cut.kept_from:
            turns = "turn" if count == 1 else f"{count} turns"
            desk.transcript.notice(f"This thread's first {turns} did not fit the prompt.")
        if self.history.cut.whole_from > desk.recent.cut.whole_from:
            desk.transcript.notice("What earlier turns read was left out of the prompt.")


def _span(stored: StoredSpan) -> Span:
    return Span(**stored.model_dump())
