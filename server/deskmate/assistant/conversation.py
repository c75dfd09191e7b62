"""Assembles each prompt of a turn so that it fits."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from deskmate.assistant.budget import count_messages
from deskmate.assistant.desk import Desk
from deskmate.assistant.instructions import fact_list, workspace_notes
from deskmate.assistant.prompts import prompt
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
        self._extras = {"AGENTS.md": workspace_notes(desk), "Facts": fact_list(desk)}
        self._limit = desk.shares.prompt
        self._size = 0
        self._summary = ""
        self.history = History([], desk.recent.cut, [])

    def room_beside(self, text: str) -> int:
        room = self._room([HumanMessage(text)])
        if room < 0 and self._drop_an_extra():
            return self.room_beside(text)
        if room < 0:
            raise UsageError(
                f"The question takes {self._limit - room} tokens with its instructions, and the "
                f"model has room for {self._limit}. Shorten it, or raise the `window` setting."
            )
        return room

    def kept_from(self, tokens: int) -> int:
        """The first turn that would stay in the prompt beside this many tokens."""
        room = self.room_beside(self._desk.question.text) - tokens
        return self._fitted(max(room - self._desk.shares.summary, 0)).cut.kept_from

    def tighten(self) -> None:
        """The model found the last prompt too long, so our count was too low."""
        bare = self._limit - self._room([HumanMessage(self._desk.question.text)])
        self._limit = max(self._size * 2 // 3, bare)

    def messages(self, closing: Sequence[BaseMessage] = ()) -> list[BaseMessage]:
        desk = self._desk
        current, room = self._current(closing)
        while True:
            self._take_history(room)
            messages = [self._system(self._summary), *self.history.messages, *current]
            self._size = desk.model.count_prompt(messages, self._tools)
            if self._size <= self._limit:
                self._report(current)
                return messages
            room = room * 3 // 4

    def text(self) -> str:
        """All that the model has been told."""
        steps = step_messages(self._desk.transcript.steps)
        told = [self._system(self._summary), *self.history.messages, *steps]
        return "\n".join([self._desk.transcript.prompt, *(message.text for message in told)])

    def evidence(self) -> list[Span]:
        """All that the model was shown of the workspace in this thread, this turn's first."""
        return [*self._desk.transcript.spans, *map(_span, self.history.spans)]

    def _system(self, summary: str = "") -> SystemMessage:
        parts = [prompt("system"), *self._extras.values(), summary]
        return SystemMessage("\n\n".join(filter(None, parts)))

    def _room(self, current: Sequence[BaseMessage]) -> int:
        return self._limit - self._desk.model.count_prompt([self._system(), *current], self._tools)

    def _drop_an_extra(self) -> bool:
        if name := next(filter(self._extras.get, self._extras), None):
            self._extras[name] = ""
            self._desk.transcript.notice(f"{name} had no room beside the question.")
        return bool(name)

    def _current(self, closing: Sequence[BaseMessage]) -> tuple[list[BaseMessage], int]:
        """This turn's messages, and the room that they leave. The question itself always stays."""
        desk = self._desk
        steps, question = list(desk.transcript.steps), desk.transcript.prompt
        shrinkable = [index for index, step in enumerate(steps) if step.observation]
        while True:
            current = [HumanMessage(question), *step_messages(steps), *closing]
            if (room := self._room(current)) >= 0:
                return current, room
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

    def _fitted(self, room: int) -> History:
        desk = self._desk
        return fit_history(
            desk.recent,
            desk.strategy,
            min(room, desk.shares.history),
            lambda messages: count_messages(desk.model, messages),
            desk.workspace.version if desk.workspace else str,
        )

    def _take_history(self, room: int) -> None:
        desk = self._desk
        has_summary = desk.strategy.summarizes and desk.recent.summary.text
        reserved = desk.shares.summary + 20 if has_summary else 0
        self.history = self._fitted(max(room - reserved, 0))
        text = self.history.cut.summary.text if room >= reserved else ""
        self._summary = text and prompt(
            "summary", summary=desk.budget(desk.shares.summary).start_of(text)
        )

    def _report(self, current: Sequence[BaseMessage]) -> None:
        desk, cut = self._desk, self.history.cut
        transcript, count = desk.transcript, desk.model.get_num_tokens
        if cut.kept_from:
            turns = "turn" if cut.kept_from == 1 else f"{cut.kept_from} turns"
            told = f"A summary stands for {min(cut.summary.end, cut.kept_from)}. " * bool(
                self._summary
            )
            transcript.notice(f"This thread's first {turns} did not fit the prompt. {told}".strip())
        if cut.whole_from > desk.recent.cut.whole_from and self.history.spans:
            transcript.notice("What earlier turns read was left out of the prompt.")
        question, recalled = count(desk.question.text), count(transcript.recalled)
        bare = [self._system(self._summary), *current]
        without_history = desk.model.count_prompt(bare, self._tools)
        parts = {
            **{name: count(text) for name, text in self._extras.items()},
            "Summary": count(self._summary),
            "Recent turns": self._size - without_history,
            "Recalled turns": recalled,
            "Code and tool results": max(
                sum(count(m.text) for m in current) - question - recalled, 0
            ),
            "Question": question,
        }
        transcript.account(
            {"Instructions and tools": self._size - sum(parts.values()), **parts},
            desk.shares.reply,
            desk.model.window,
        )


def _span(stored: StoredSpan) -> Span:
    return Span(**stored.model_dump())
