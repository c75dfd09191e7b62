"""Tells a message's own words from what was pasted or piped into it, by the shape of its lines."""

import itertools
import re
from dataclasses import dataclass
from functools import cached_property

from deskmate.assistant.prompt.budget import TokenBudget
from deskmate.assistant.turn.events import EventLog
from deskmate.edits.reply import fenced
from deskmate_tools.spans import Budget, CountTokens, shorten, split_lines
from deskmate_tools.traces import is_trace_line

_FENCE = re.compile(r" {0,3}(`{3,})[^`]*")
_LOGGED = re.compile(
    r"\W?\d{2,4}[-/:.]\d\d[-/:.]\d|\w{3} +\d+ \d\d:\d\d"
    r"|\W?(TRACE|DEBUG|INFO|WARN(ING)?|ERROR|FATAL|CRITICAL|FAIL(ED)?)\b[\]:| ]"
    r"|\[[\w .:-]+\] |[{$] ?\S|\w+=\S+ \w+=|diff --git|@@ "
)
_CODE = re.compile(r"(\s{2,}+|\t)(?![-*+] |\d+[.)] |[\w\s,.'`]*$)|.*[{};]$")
_PROSE = re.compile(r"[\w ,.?!'’`]+")
_ALARM = re.compile(r"(?i)error|exception|fatal|fail|panic|critical|warn|denied|refused|timeout")
_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_ENDS, _AROUND = 6, 2  # lines


@dataclass(frozen=True)
class Message:
    text: str

    @cached_property
    def words(self) -> str:
        own = (text for text, is_pasted in self._parts if not is_pasted)
        return "\n".join(own).strip() if self.pasted else self.text

    @cached_property
    def pasted(self) -> str:
        return "\n\n".join(text for text, is_pasted in self._parts if is_pasted)

    @property
    def gist(self) -> str:
        """What is worth searching for: the words, and the pasted lines that tell of a fault."""
        lines = dict.fromkeys(
            re.sub(r"\b\d[\d:.,TZ-]*", " ", s[:300]) for s in split_lines(self.pasted)
        )
        alarming = [line for line in lines if _ALARM.search(line)][-4:] or list(lines)[:8]
        return " ".join([self.words, *alarming]).strip()

    def shortened(self, budget: Budget) -> tuple[str, int]:
        """The text with its pasted parts cut to fit, and how many lines that left out."""
        share = budget.at_most(budget.tokens // (sum(each for _, each in self._parts) or 1))
        cut = [_shortened(t, share) if is_pasted else (t, 0) for t, is_pasted in self._parts]
        return "\n".join(text for text, _ in cut), sum(count for _, count in cut)

    @cached_property
    def _parts(self) -> list[tuple[str, bool]]:
        lines = split_lines(_COLOUR.sub("", self.text))
        marks = _in_fences(lines)
        if len(lines) > 1 and not any(marks):
            marks = _by_shape(lines)
        groups = itertools.groupby(zip(lines, marks, strict=True), key=lambda pair: pair[1])
        return [("\n".join(line for line, _ in group), mark) for mark, group in groups]


def with_pastes_cut(text: str, tokens: TokenBudget, count: CountTokens, log: EventLog) -> str:
    """What the user pastes is worth waiting for, so it is cut only if it crowds out the rest."""
    most = tokens.prompt * 2 // 3
    if len(text) < most or (len(text) < most * 20 and count(text) < most):
        return text
    budget = Budget(min(tokens.prompt // 2, 4 * tokens.context), count)
    shortened, left_out = Message(text).shortened(budget)
    if left_out:
        log.notice(f"{left_out} pasted lines did not fit. Its ends and its errors were kept.")
    elif shortened.strip() != text.strip():
        log.notice("The ends of very long lines were left out.")
    return shortened


def tells_of_an_error(pasted: str) -> bool:
    lines = (line[:500] for line in split_lines(pasted))
    return any(is_trace_line(s) or (_LOGGED.match(s) and _ALARM.search(s)) for s in lines)


def with_piped(text: str, piped: str) -> str:
    return f"{text}\n\n{fenced(piped.rstrip())}" if piped.strip() else text


def _in_fences(lines: list[str]) -> list[bool]:
    marks, opening = [], ""
    for line in lines:
        fence = _FENCE.fullmatch(line)
        marks.append(bool(opening or fence))
        if fence and not opening:
            opening = fence[1]
        elif fence and len(fence[1]) >= len(opening):
            opening = ""
    return marks


def _by_shape(lines: list[str]) -> list[bool]:
    """From the first line that a program wrote to the last, with the rest of their paragraphs."""
    sure = [n for n, line in enumerate(lines) if _LOGGED.match(line) or is_trace_line(line)]
    likely = sorted({*sure, *(n for n, line in enumerate(lines) if _CODE.match(line[:500]))})
    if not sure and len(likely) < 2:
        return [False] * len(lines)
    first, last = likely[0], likely[-1]
    if "panicked at" in lines[last]:  # Rust gives the message a line of its own
        last += 1
    while first > 1 and lines[first - 1].strip() and not _PROSE.fullmatch(lines[first - 1]):
        first -= 1
    while (
        last < len(lines) - 2 and lines[last + 1].strip() and not _PROSE.fullmatch(lines[last + 1])
    ):
        last += 1
    return [first <= number <= last for number in range(len(lines))]


def _shortened(text: str, budget: Budget) -> tuple[str, int]:
    """Its ends stay, then each kind of line that tells of a fault, then what is nearest the end."""
    lines, kinds = [shorten(line) for line in split_lines(text)], dict[str, int]()
    numbers = range(len(lines))
    for number in numbers:
        if _ALARM.search(lines[number]) or is_trace_line(lines[number]):
            kinds[re.sub(r"\d+", "", lines[number])] = number
    alarms = sorted(kinds.values(), reverse=True)
    near = (
        n + step for step in range(-_AROUND, _AROUND + 1) for n in alarms if n + step in numbers
    )
    order = [*numbers[:1], *numbers[-_ENDS:], *numbers[:_ENDS], *alarms, *near, *reversed(numbers)]
    order = list(dict.fromkeys(order))[: budget.tokens]
    room = budget.at_most(budget.tokens * 4 // 5)  # the rest is for the marks of what is left out
    kept, rows = sorted(order[: room.fitting([lines[n] for n in order])]), []
    for before, number in itertools.pairwise([-1, *kept]):
        rows += ["…", lines[number]] if number > before + 1 else [lines[number]]
    return "\n".join(rows), len(lines) - len(kept)
