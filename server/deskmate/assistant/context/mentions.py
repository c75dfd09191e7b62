"""The files and definitions that a question names, with `@` or without."""

import re
from dataclasses import dataclass, field

from deskmate.assistant.context.focus import file_named
from deskmate.assistant.context.targets import definitions_named
from deskmate_tools.errors import ToolError
from deskmate_tools.search.kinds import PROSE
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.syntax import language_of

_MOST_MARKED, _MOST_UNMARKED, _MOST_NAMESAKES = 100, 3, 2
_LINES_AFTER = 20
_QUOTED_PATH = re.compile(r"""["`']([^"`'\n]+ [^"`'\n]+\.\w+)["`']""")
_LINES = r"(?::(\d{1,9})(?:-(\d{1,9}))?)?"
_PATH = re.compile(rf"(?<![\w/.])(\.?[\w-][\w./-]*\.\w+){_LINES}")
_MENTION = re.compile(
    rf"""(?<![^\s(])@(?:"([^"\n]{{1,300}})"|([^\s:,;?!"'’`]{{0,300}}\w)){_LINES}"""
)

Named = tuple[str, int | None, int | None]
"""A name, and the first and last of the lines given after it."""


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


def paths_in(text: str) -> list[Named]:
    """What may be file names."""
    quoted = [(path, "", "") for path in _QUOTED_PATH.findall(text[:2000])]
    return [_named(*each) for each in [*quoted, *_PATH.findall(_QUOTED_PATH.sub("", text[:2000]))]]


def named_in(searcher: Searcher, text: str) -> Places:
    """Short ones come first, so that they leave the others what room they can spare."""
    marked = (_named(quoted or bare, *lines) for quoted, bare, *lines in _MENTION.findall(text))
    mentions = list(dict.fromkeys(marked))[:_MOST_MARKED]
    places = list[Place]()
    faults = list[str]()
    for named in dict.fromkeys([*mentions, *paths_in(text)[:_MOST_UNMARKED]]):
        try:
            if place := _file(searcher, *named):
                places.append(place)
            elif named in mentions:
                places += _definitions(searcher, named[0])
        except ToolError as error:
            faults.append(str(error))
    places.sort(key=lambda place: place.last - place.first)
    return Places(list(dict.fromkeys(places)), list(dict.fromkeys(faults)))


def _named(name: str, first: str, last: str) -> Named:
    return name, int(first) if first else None, int(last) if last else None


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
