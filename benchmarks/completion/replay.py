"""A person types the lines, and takes a suggestion whenever it is the rest of the line."""

import asyncio
import random
import time
from dataclasses import dataclass

from benchmarks.completion.cases import Case
from benchmarks.completion.sides import Side

_LEAD_SECONDS, _KEY_SECONDS, _LINE_SECONDS, _SLIPS = 6, 0.18, 1.0, 0.03


@dataclass
class Keystroke:
    at: float
    typed: str
    wanted: str
    """The rest of its line."""
    waited: float | None = None
    """Until there was an answer for the text as it then stood, at this keystroke or a later one."""
    answer: str | None = None
    """Its own, if that came before the next keystroke."""

    @property
    def is_right(self) -> bool:
        return is_right(self.answer, self.wanted)

    @property
    def outcome(self) -> str:
        """The same for all the keystrokes through which one suggestion lasts."""
        return self.typed + (self.answer or "").partition("\n")[0]


def is_right(answer: str | None, wanted: str) -> bool:
    return bool(answer) and str(answer).partition("\n")[0].rstrip() == wanted.rstrip()


def indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


async def replay(side: Side, case: Case) -> list[Keystroke]:
    draw, strokes, asking = random.Random(case.lines[0]), list[Keystroke](), []

    async def ask(stroke: Keystroke, typed: str) -> None:
        stroke.answer = await side.answer(typed)
        for each in strokes if stroke.answer is not None else ():
            each.waited = each.waited or time.perf_counter() - each.at

    async def press(typed: str, wanted: str, seconds: float) -> Keystroke:
        strokes.append(stroke := Keystroke(time.perf_counter(), typed, wanted))
        asking.append(asyncio.create_task(ask(stroke, typed)))
        await asyncio.sleep(seconds * draw.lognormvariate(0, 0.4))
        return stroke

    await side.arrive(case)
    await asyncio.sleep(_LEAD_SECONDS)
    done = ""
    for line in case.lines:
        column = len(indent(line))
        stroke = await press(done + line[:column], line[column:], _LINE_SECONDS)
        while column < len(line):
            if draw.random() < _SLIPS and not stroke.is_right:
                await press(f"{done}{line[:column]}q", "\n", 2 * _KEY_SECONDS)
            else:
                column = len(line) if stroke.is_right else column + 1
            stroke = await press(done + line[:column], line[column:], _KEY_SECONDS)
        done += f"{line}\n"
    await asyncio.gather(*asking)
    return strokes


async def next_lines(side: Side, case: Case) -> list[tuple[str, str]]:
    """At each line's start, with all the time that it takes: the answer, and the line."""
    await side.arrive(case)
    found, done = [], ""
    for line in case.lines:
        found.append((await side.answer(done + indent(line)) or "", line.lstrip()))
        done += f"{line}\n"
    return found
