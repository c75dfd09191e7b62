"""Folds a thread's oldest turns into a running summary, a step at a time."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass

from langchain_core.runnables import Runnable

from deskmate_memory.history import Strategy
from deskmate_memory.records import StoredTurn, Summary
from deskmate_memory.threads import Recent, Threads

_FURTHEST_BACK = 300  # turns; recall reaches the rest
_ANSWER_CHARACTERS = 240
_NEARLY_FULL = 0.4  # of the budget, which a cut would halve


@dataclass(frozen=True)
class Summarizer:
    threads: Threads
    strategy: Strategy
    write: Runnable[dict[str, str], str]
    """Takes `summary` and `turns`."""
    count: Callable[[str], int]
    step_tokens: int
    history_tokens: int

    async def catch_up(self, thread: str) -> None:
        """Each step is stored as it ends, so this can be cancelled at any time."""
        while self.strategy.summarizes:
            recent = await asyncio.to_thread(self.threads.recent, thread, 8 * self.history_tokens)
            end = self._due_until(recent)
            first = max(recent.summary.end, end - _FURTHEST_BACK)
            if first >= end or not recent.edition:
                return
            lines, room = list[str](), self.step_tokens
            for number, turn in (
                await asyncio.to_thread(self.threads.turns, thread, first, end)
            ).items():
                line = "" if turn.aside else _told(turn, self.step_tokens)
                if (room := room - self.count(line)) < 0 and lines:
                    end = number
                    break
                lines.append(line)
            given = {"summary": recent.summary.text, "turns": "\n".join(filter(None, lines))}
            sentences = re.split(r"(?<=[.!?])\s+", (await self.write.ainvoke(given)).strip())
            text = " ".join(dict.fromkeys(sentences)) or recent.summary.text  # each once
            summary = Summary(text=text, end=end)
            await asyncio.to_thread(self.threads.keep_summary, recent.edition, summary)

    def _due_until(self, recent: Recent) -> int:
        """Turns that have left the prompt are due, and those that the next cut would take."""
        sizes = {n: self.count(t.question + t.answer) + 16 for n, t in recent.turns.items()}
        waiting = sum(size for number, size in sizes.items() if number >= recent.summary.end)
        if self.strategy.name == "summary":
            is_due = waiting > self.history_tokens // 4
            return max(sizes) if is_due else recent.cut.kept_from
        if waiting < 2 * _NEARLY_FULL * self.history_tokens:
            return recent.cut.kept_from
        room = _NEARLY_FULL * self.history_tokens / 2
        for number in reversed(sizes):
            if (room := room - sizes[number]) < 0:
                return number + 1
        return recent.cut.kept_from


def _told(turn: StoredTurn, most: int) -> str:
    question, answer = (" ".join(text.split()) for text in (turn.question, turn.answer))
    return f"User: {question[: most // 2]}\nAssistant: {answer[:_ANSWER_CHARACTERS]}"
