"""Boils search results down to the few lines that are worth a slow model's time."""

import contextlib
import itertools
import re
import textwrap
from collections.abc import Sequence

from deskmate_tools.errors import ToolError
from deskmate_tools.search.chunks import assigned_name
from deskmate_tools.search.ranking import Hit
from deskmate_tools.search.searcher import Results, Searcher
from deskmate_tools.search.terms import terms
from deskmate_tools.spans import Budget, Observation, Span, shorten

_WEAKEST = 0.5  # of the best hit's score
_SHARE = 0.42  # of the budget, for any one hit
_MOST_VALUES, _LONGEST_VALUE = 3, 8
_CONSTANT = re.compile(r"\b_?[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b|\b_?[A-Z]{3,}\b")
_SMALLEST = 50  # tokens; less than this says nothing


def excerpts(searcher: Searcher, budget: Budget, results: Results) -> Observation:
    # A small model attends most to what stands last, just before the question.
    return joined([shown for _, shown in reversed(by_hit(searcher, budget, results))])


def joined(blocks: Sequence[Observation]) -> Observation:
    spans = tuple(span for block in reversed(blocks) for span in block.spans)
    return Observation("\n\n".join(block.text for block in blocks) or "Nothing was found.", spans)


def by_hit(searcher: Searcher, budget: Budget, results: Results) -> list[tuple[Hit, Observation]]:
    """What is shown of each hit that has room, the best first."""
    blocks, spans = list[tuple[Hit, Observation]](), list[Span]()
    left = budget.tokens
    hits = [hit for hit in results.hits if hit.score >= _WEAKEST * results.hits[0].score]
    for hit in hits:
        if left < _SMALLEST and blocks:
            break
        with contextlib.suppress(ToolError):  # gone since it was indexed
            lines = searcher.workspace.lines(hit.path)
            room = min(left, max(int(budget.tokens * _SHARE), budget.tokens // len(hits)))
            chosen = _choose(hit, lines, results.weights, Budget(room, budget.count))
            found = [Span.of(hit.path, lines, first, last) for first, last in _runs(chosen)]
            if not found or any(found[-1].text in span.text for span in spans):
                continue
            texts = [render(found, hit.chunk.title)]
            for span in _constants(searcher, found, results.weights):
                if not any(span.text in shown.text for shown in (*spans, *found)):
                    texts.append(render([span]))
                    found.append(span)
            blocks.append((hit, Observation("\n\n".join(texts), tuple(found))))
            spans += found
            left -= budget.count(blocks[-1][1].text)
    return blocks


def _constants(searcher: Searcher, shown: list[Span], weights: dict[str, float]) -> list[Span]:
    """A further search, for the constants that are spelt on the best lines, and on theirs."""

    def fit(line: str) -> float:
        return sum(weights[term] for term in weights.keys() & terms(line))

    lines = sorted(filter(fit, (line for s in shown for line in s.text.split("\n"))), key=fit)
    waiting = [(name, shown[0].path) for line in lines[::-1] for name in _CONSTANT.findall(line)]
    found: list[Span] = []
    for name, near in itertools.islice(waiting, 4 * _MOST_VALUES):
        span = _definition(searcher, name, near)
        if span and span not in found and assigned_name(span.text.partition("\n")[0]) == name:
            found.append(span)
            waiting += [(other, span.path) for other in _CONSTANT.findall(span.text)[1:2]]
    return found[:_MOST_VALUES]


def definition_of(searcher: Searcher, name: str, near: str, budget: Budget) -> Observation | None:
    """The start of a name's definition: the one in the file `near`, else the only one there is."""
    if not (span := _definition(searcher, name, near)):
        return None
    lines = searcher.workspace.lines(span.path)
    shown = passage(span.path, lines, span.line, span.end_line, budget)
    return Observation(render(shown.spans), shown.spans)


def _definition(searcher: Searcher, name: str, near: str) -> Span | None:
    places = searcher.defining(name)
    places = [place for place in places if place[0] == near][:1] or places
    if len(places) != 1:
        return None
    [(path, chunk)] = places
    lines = searcher.workspace.lines(path)
    first, last = chunk.head, min(chunk.end_line, len(lines))
    if chunk.title.rpartition(".")[2] != name:  # a constant, among others
        numbers = range(chunk.line, last + 1)
        first = next((n for n in numbers if assigned_name(lines[n - 1]) == name), 0)
        ends = range(first, min(first + _LONGEST_VALUE, last + 1))
        last = next((n for n in ends if _is_closed("".join(lines[first - 1 : n]))), first)
    return Span.of(path, lines, first, last) if 0 < first <= last else None


def _is_closed(code: str) -> bool:
    return sum(map(code.count, "([{")) <= sum(map(code.count, ")]}"))


def passage(path: str, lines: list[str], first: int, last: int, budget: Budget) -> Observation:
    """As many of the lines as fit, from the first."""
    last = min(last, len(lines))
    if first > last:
        return Observation(f"{path} has {len(lines)} lines.")
    count = budget.fitting([shorten(line) for line in lines[first - 1 : last][: budget.tokens]])
    span = Span.of(path, lines, first, first + count - 1)
    cut = (
        f"Lines {span.end_line + 1}-{last} of {path} were left out."
        if span.end_line < last
        else None
    )
    return Observation(render([span]) + (f"\n[{cut}]" if cut else ""), (span,), cut)


def render(spans: Sequence[Span], title: str = "") -> str:
    """One file's spans. Lines are not numbered, because numbers cost a third as much again."""
    rows: list[str] = []
    for span in spans:
        own = [shorten(line) for line in span.text.split("\n") if line.strip()]
        if rows and own:
            rows.append(own[0][: len(own[0]) - len(own[0].lstrip())] + "...")
        rows += own
    text = textwrap.dedent("\n".join(rows))
    owner = f" ({title})" if title and title not in text else ""
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{spans[0].path}:{spans[0].line}-{spans[-1].end_line}{owner}\n{fence}\n{text}\n{fence}"


def _choose(hit: Hit, lines: list[str], weights: dict[str, float], budget: Budget) -> list[int]:
    """The opening line, then lines by how close they are to the query's words."""
    chunk = hit.chunk
    numbers = range(chunk.line, min(chunk.end_line, len(lines)) + 1)
    in_title = set(terms(chunk.title))
    held = {number: weights.keys() & terms(lines[number - 1]) for number in numbers}

    def nearness(number: int) -> float:
        # What follows a match is likelier to hold the answer than what precedes it.
        reach: dict[str, float] = {}
        for other in range(number - 8, number + 5):
            pull = 0.8 ** (number - other) if other <= number else 0.65 ** (other - number)
            for term in held.get(other, ()):
                reach[term] = max(reach.get(term, 0), pull)
        return sum(pull * weights[t] * (0.4 if t in in_title else 1) for t, pull in reach.items())

    head = [chunk.head] if 0 < chunk.head <= len(lines) else []
    order = [*head, *sorted((n for n in numbers if n != chunk.head), key=nearness, reverse=True)]
    room = Budget(budget.tokens - budget.count(hit.path) - 15, budget.count)
    chosen = order[: room.fitting([shorten(lines[n - 1].strip()) for n in order])]
    # A line with neither neighbour is a scrap, unless it is among the best.
    best = chosen[: len(head) + 2]
    return sorted(n for n in chosen if n in best or n - 1 in chosen or n + 1 in chosen)


def _runs(numbers: list[int]) -> list[tuple[int, int]]:
    groups = itertools.groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in group] for _, group in groups)
    return [(run[0], run[-1]) for run in runs]
