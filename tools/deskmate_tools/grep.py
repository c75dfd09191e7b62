"""`grep`."""

import time

import regex

from deskmate_tools.errors import ToolError
from deskmate_tools.reading import matching
from deskmate_tools.spans import Budget, Observation, Span, shorten
from deskmate_tools.workspace import Workspace

_MOST_MATCHES = 200
_HUGE_REPEAT = regex.compile(r"\(\?(R|[+-]?\d|&|P[>&])|\{\s*\d{4,}|\d\}\)*\{\d|\d\}[^{]*\)\{\d{2,}")


def grep(
    workspace: Workspace, budget: Budget, pattern: str, glob: str | None, seconds: float = 10
) -> Observation:
    expression = _compile(pattern)
    deadline = time.monotonic() + seconds
    spans: list[Span] = []
    cut = None
    try:
        for path in (paths := matching(workspace, glob)):
            try:
                lines = workspace.lines(path, skims=len(paths) > 1)
                spans += _matches(expression, path, lines, deadline)
            except ToolError:  # not text, which matters only if it is the one file asked for
                if glob and len(paths) == 1:
                    raise
            if len(spans) > _MOST_MATCHES:
                break
    except TimeoutError:
        cut = f"The search was stopped after {seconds:g} s. Use a simpler pattern or a glob."
    rows = [f"{span.path}:{span.line}: {_around_match(expression, span.text)}" for span in spans]
    count = budget.fitting(rows)
    if count < len(rows) or len(rows) > _MOST_MATCHES:
        cut = f"Only the first {count} matches are shown. Narrow the pattern or the glob."
    rows = [*rows[:count], f"[{cut}]"] if cut else rows
    return Observation("\n".join(rows) or "No matches.", tuple(spans[:count]), cut)


def _compile(pattern: str) -> regex.Pattern[str]:
    """Lower case matches any case, and what is no regular expression is taken literally."""
    if _HUGE_REPEAT.search(pattern):  # counts and recursion use up memory, with no time-out
        raise ToolError("The pattern repeats too much. Use * or + instead of counts.")
    flags = regex.IGNORECASE if pattern == pattern.lower() else 0
    try:
        return regex.compile(pattern, flags)
    except (regex.error, ValueError, RecursionError):
        return regex.compile(regex.escape(pattern), flags)


def _around_match(expression: regex.Pattern[str], line: str) -> str:
    match = expression.search(line) if len(line) > 300 else None
    start = max(match.start() - 100, 0) if match else 0
    shown = shorten(line[start:].strip())
    return f"…{shown}" if start else shown


def _matches(
    expression: regex.Pattern[str], path: str, lines: list[str], deadline: float
) -> list[Span]:
    found = []
    for number, line in enumerate(lines, 1):
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        if expression.search(line, timeout=left, concurrent=len(line) > 20):
            found.append(Span(path, number, number, line))
    return found
