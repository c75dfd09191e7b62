"""Everything that has happened in a turn so far. It tells the listener, and makes the records."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from langchain_core.messages import AIMessageChunk

from deskmate.assistant.outcome import Outcome
from deskmate.assistant.proposals import view_of
from deskmate.assistant.trace import Trace
from deskmate.assistant.turn import Listener, Step, Turn, Usage
from deskmate_memory.records import StoredProposal, StoredSpan, StoredStep, StoredTurn
from deskmate_tools.spans import Observation, Span


class Transcript:
    def __init__(
        self, thread: str, question: str, listener: Listener, whole: "Transcript | None" = None
    ) -> None:
        """A part of a `whole` is not heard, but for its steps, and books its cost there."""
        self._whole, self.is_part = whole, whole is not None
        self.is_held = False
        """What is said is kept back until `release`, so that it can be checked first."""
        self.thread, self.question, self.listener = thread, question, listener
        self.lane = "part" if whole else f"thread {thread}"
        self.trace: Trace = whole.trace if whole else Trace()
        self.prompt = question
        self.answer = ""
        self.steps: list[StoredStep] = []
        self.spans: list[Span] = []
        self.versions: dict[str, str] = {}
        self.notices: list[str] = []
        self.recalled = ""
        self.recalled_from: set[int] = whole.recalled_from if whole else set()
        self._tokens: dict[str, int] = {}
        self.tokens_per_second: float | None = None
        self._prompt_tokens = self._cached_tokens = self._output_tokens = 0
        self._started = time.monotonic()
        self.seconds_waiting = 0.0
        """For the user, which does not count against the time limit."""
        self._first_text: float | None = None

    def say(self, text: str) -> None:
        self.answer += text
        if text and not self.is_held and not self._whole:
            self._first_text = self._first_text or time.monotonic()
            self.listener.text(text)

    def release(self) -> None:
        if self.is_held:
            self.is_held, held, self.answer = False, self.answer, ""
            self.say(held)

    def notice(self, message: str) -> None:
        if self._whole:
            self._whole.notice(message)
        elif message not in self.notices:
            self.notices.append(message)
            self.listener.notice(message)

    @contextlib.contextmanager
    def surviving(self, *faults: type[Exception]) -> Iterator[None]:
        """The turn goes on without what failed, and the user is told."""
        try:
            yield
        except faults as error:
            self.notice(str(error))

    def progress(self, message: str, fraction: float | None) -> None:
        self.listener.progress(message, fraction)

    async def confirm(self, question: str) -> bool:
        return await self.listener.confirm(question)

    async def allow(self, question: str) -> bool:
        asked = time.monotonic()
        is_allowed = await self.listener.allow(question)
        self.seconds_waiting += time.monotonic() - asked
        return is_allowed

    def take_back(self) -> None:
        """What was said led to a call that will not be made, and is no part of the answer."""
        if self.answer:
            self.say("\n\n")
            self.answer = ""

    def begin_step(self, step: Step) -> str:
        """Returns what was said before it, which turns out to have been a thought."""
        thought, self.answer = self.answer, ""
        self.listener.step(step)
        return thought

    def own_step(self, tool: str, arguments: dict[str, Any], began: float | None = None) -> None:
        """One that the server takes, whose result goes into the prompt. `began`, if it is done."""
        self.begin_step(Step(tool=tool, arguments=arguments))
        self.trace.own_step(tool, arguments, began)
        self.steps.append(StoredStep(tool=tool, arguments=arguments))

    def observe(self, observation: Observation) -> None:
        self.spans += observation.spans
        if observation.cut:
            self.notice(observation.cut)

    def count(self, reply: AIMessageChunk, seconds_generating: float) -> None:
        if self._whole:
            self._whole.count(reply, seconds_generating)
        elif usage := reply.usage_metadata:
            self._prompt_tokens += usage["input_tokens"]
            self._cached_tokens += usage.get("input_token_details", {}).get("cache_read", 0)
            self._output_tokens += usage["output_tokens"]
            if seconds_generating and usage["output_tokens"] > 4:
                self.tokens_per_second = round(usage["output_tokens"] / seconds_generating, 1)

    def account(self, prompt: dict[str, int], reply: int, window: int) -> None:
        """How the latest prompt divides the window."""
        free = window - reply - sum(prompt.values())
        (self._whole or self)._tokens = {**prompt, "Kept for the reply": reply, "Free": free}

    def stored(self, outcome: Outcome) -> StoredTurn:
        proposal = outcome.proposal
        return StoredTurn(
            question=self.question,
            prompt=self.prompt,
            answer=self.answer,
            ending=outcome.ending,
            versions=self.versions,
            tokens=self._tokens,
            recalled_from=tuple(self.recalled_from),
            aside=outcome.aside,
            notices=tuple(self.notices),
            proposal=proposal
            and StoredProposal(id=proposal.id, diff=proposal.diff(), rewrites=outcome.rewrites),
            steps=tuple(self.steps),
            spans=tuple(StoredSpan(**asdict(span)) for span in dict.fromkeys(self.spans)),
            citations=tuple((c.path, c.line, c.end_line) for c in outcome.citations),
        )

    def turn(self, outcome: Outcome) -> Turn:
        now = time.monotonic()
        return Turn(
            thread=self.thread,
            answer=self.answer.strip(),
            ending=outcome.ending,
            citations=outcome.citations,
            proposal=outcome.proposal and view_of(outcome.proposal),
            steps=[Step(tool=step.tool, arguments=step.arguments) for step in self.steps],
            notices=self.notices,
            usage=Usage(
                prompt_tokens=self._prompt_tokens,
                cached_tokens=self._cached_tokens,
                output_tokens=self._output_tokens,
                first_token_ms=round(((self._first_text or now) - self._started) * 1000),
                total_ms=round((now - self._started) * 1000),
            ),
        )
