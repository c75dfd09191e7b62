"""The files and definitions that a question names, with `@` or without."""

from dataclasses import dataclass, field, replace

from deskmate.assistant import routing
from deskmate.assistant.focus import file_named
from deskmate.assistant.targets import definitions_named
from deskmate_tools.errors import ToolError
from deskmate_tools.search.excerpts import excerpts, passage
from deskmate_tools.search.kinds import PROSE
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.spans import Budget, Observation
from deskmate_tools.symbols import outline
from deskmate_tools.syntax import language_of

_MOST_UNMARKED, _MOST_NAMESAKES = 3, 2
_LINES_AFTER = 20


@dataclass(frozen=True)
class Place:
    path: str
    first: int
    last: int
    is_whole: bool
    lines: list[str] = field(compare=False)
    spelt: str = field(compare=False)
    """As the question has it."""


@dataclass(frozen=True)
class Places:
    places: list[Place]
    faults: list[str]
    """Why others cannot be shown."""


def named_in(searcher: Searcher, text: str) -> Places:
    mentions, places, faults = routing.mentions_in(text), list[Place](), list[str]()
    for named in dict.fromkeys([*mentions, *routing.paths_in(text)[:_MOST_UNMARKED]]):
        try:
            if place := _file(searcher, *named):
                places.append(place)
            elif named in mentions:
                places += _definitions(searcher, named[0])
        except ToolError as error:
            faults.append(str(error))
    return Places(list(dict.fromkeys(places)), list(dict.fromkeys(faults)))


def show(
    searcher: Searcher, place: Place, question: str, budget: Budget
) -> tuple[str, Observation]:
    """As much of it as fits, and the tool that shows the like."""
    shown = passage(place.path, place.lines, place.first, place.last, budget)
    if not (shown.cut and place.is_whole):
        return "read_file", shown
    if routing.asks_for_outline(question):
        heads = outline(searcher.workspace, budget, place.path)
        if heads.spans:
            return "outline", heads
    results = searcher.search(question.replace(place.spelt, ""), within=place.path)
    if any(hit.coverage > 0.3 for hit in results.hits):  # those parts beat its first lines
        cut = f"Only the parts of {place.path} that match the question were read."
        shown = replace(excerpts(searcher, budget, results), cut=cut)
    return "read_file", shown


def _file(searcher: Searcher, name: str, first: int | None, last: int | None) -> Place | None:
    if (path := file_named(searcher.workspace, name)) is None:
        return None
    lines = searcher.workspace.lines(path)
    end = last or (first + _LINES_AFTER if first else len(lines))
    return Place(path, first or 1, end, not first, lines, name)


def _definitions(searcher: Searcher, name: str) -> list[Place]:
    found = definitions_named(searcher, name.partition("(")[0])[:_MOST_NAMESAKES]
    # `@property` is no slip, but what has a file's suffix was meant as a file.
    if not found and (language_of(name) or name.endswith(PROSE)):
        near = ", ".join(searcher.workspace.nearest(name))
        raise ToolError(f"@{name} names no single file." + f" Nearest: {near}." * bool(near))
    return [Place(t.source.name, t.first, t.last, False, t.source.lines, name) for t in found]
