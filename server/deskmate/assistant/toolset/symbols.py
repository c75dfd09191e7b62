"""`find_symbol`: where a name is defined and used, by types."""

import contextlib
import re
from dataclasses import replace

from deskmate.assistant.toolset.following import code_of
from deskmate.languages.codebase import Codebase
from deskmate.languages.places import Place
from deskmate.languages.servers import UnavailableError
from deskmate.languages.symbols import definition_in, dependency_definitions, uses_of
from deskmate_tools.errors import ToolError
from deskmate_tools.search.excerpts import passage, render
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.terms import terms
from deskmate_tools.spans import Budget, Observation, Span, shorten
from deskmate_tools.symbols import find_spelling
from deskmate_tools.syntax import language_of

_MOST_HOMES, _MOST_TRIED, _LINES_OF_A_VALUE = 5, 30, 8
_LONGEST_CLASS = 2000  # characters; of a longer one, only the heads of its members are shown

Row = tuple[str, Span]


def find_symbol(code: Codebase, budget: Budget, symbol: str) -> Observation:
    dotted = symbol.strip().removesuffix("()").replace("::", ".")
    name = dotted.rpartition(".")[2]
    if not terms(name):
        raise ToolError(f"{symbol!r} is not a name.")
    homes = sorted({path for path, _ in code.searcher.defining(name) if language_of(path)})
    homes.sort(key=lambda path: kind_of(path) != Kind.SOURCE)
    try:
        if rows := _in_workspace(code, homes, dotted):
            return _shown(rows, name, budget)
        if found := in_dependency(code, dotted):
            return _source_at(code, found, budget)
        if "." in dotted and (owner := in_dependency(code, dotted.rpartition(".")[0])):
            title = ".".join(dotted.split(".")[-2:])
            for private in (d for d in code.outlines.in_file(owner.path) if d.title == title):
                return _source_at(code, owner._replace(line=private.head.line), budget)
            shown = _source_at(code, owner, budget)
            return replace(shown, text=f"{dotted} was not found. Its owner:\n{shown.text}")
        why = f"no definition of {dotted} is known"
    except UnavailableError as error:
        why = str(error)
    spelt = find_spelling(code.searcher, budget, name)
    if not spelt.spans:
        return spelt
    return Observation(f"By spelling alone, since {why}:\n{spelt.text}", spelt.spans, spelt.cut)


def in_dependency(code: Codebase, dotted: str) -> Place | None:
    """By its full name, else by where the workspace's own uses of it lead."""
    *_, owner, name = f".{dotted}".split(".")
    paths = code.workspace.listing.paths
    if not re.fullmatch(r"[\w$@/.-]+", dotted):
        return None
    for server in code.judges.servers:
        example = next((path for path in paths if path.endswith(server.suffixes)), None)
        if not (example and server.locate()):
            continue
        with contextlib.suppress(UnavailableError), code.client(example) as client:
            found = dependency_definitions(client, dotted)
            for use in [] if found else client.spelt(name)[:_MOST_TRIED]:
                targets = client.definitions(use)
                found += [each for each in targets if _is_of(code, each, owner)]
            if foreign := [each for each in found if not client.lines(each.path)]:
                return foreign[0]
    return None


def _is_of(code: Codebase, place: Place, owner: str) -> bool:
    around = " ".join(each.head.text for each in code.outlines.around(*place[:2]))
    return not owner or owner in re.split(r"\W", f"{place.path} {around}")


def _in_workspace(code: Codebase, homes: list[str], dotted: str) -> list[Row]:
    """`a.b.name` means a member of `b`, or else what the file or package `b` defines."""
    *outer, name = dotted.split(".")
    defined, used, unsure = list[Row](), list[Row](), list[Row]()
    for path in homes[:_MOST_HOMES]:
        is_in_module = outer and outer[-1] in re.split(r"\W", path)
        in_file = [each.title for each in code.outlines.in_file(path) if each.name == name]
        titles = [dotted, *([name] if is_in_module else [])] if outer else in_file or [name]
        with code.client(path) as client:
            for title in dict.fromkeys(titles):
                with contextlib.suppress(ToolError):
                    home = definition_in(client, path, title)
                    uses = uses_of(client, home, name)
                    label = f"Used as {title} in" if len(homes) > 1 or in_file[1:] else "Used in"
                    defined += _rows(code, "Defined", [home])
                    used += _rows(code, label, uses.certain)
                    unsure += _rows(code, "Spelt the same, with no type to tell, in", uses.unsure)
    used.sort(key=lambda row: (" the file " in row[0], kind_of(row[1].path) != Kind.SOURCE))
    return list(dict.fromkeys([*defined, *used, *unsure]))


def _rows(code: Codebase, label: str, places: list[Place]) -> list[Row]:
    rows = []
    for path in dict.fromkeys(place.path for place in places):
        with contextlib.suppress(ToolError):
            lines = code.workspace.lines(path, skims=True)
            for line in (place.line for place in places if place.path == path):
                holders = [each.title for each in code.outlines.around(path, line)] or ["the file"]
                where = label if label == "Defined" else f"{label} {holders[-1]}"
                rows.append((f"{where} at {path}:{line}", Span.of(path, lines, line, line)))
    return rows


def _shown(found: list[Row], name: str, budget: Budget) -> Observation:
    rows = [f"{place}: {shorten(span.text.strip())}" for place, span in found[: budget.tokens]]
    count = budget.fitting(rows)
    cut = f"Only {count} of the places that have {name} are shown." if count < len(found) else None
    text = "\n".join([*rows[:count], f"[{cut}]"] if cut else rows)
    return Observation(text, tuple(span for _, span in found[:count]), cut)


def _source_at(code: Codebase, place: Place, budget: Budget) -> Observation:
    try:
        lines = code.workspace.lines(place.path)
    except ToolError:
        return Observation("It belongs to the language itself, and has no source to read.")
    found = code.outlines.headed_at(*place[:2])
    if found and len(found.span.text) > _LONGEST_CLASS and not found.definition.is_function:
        inner = code.outlines.in_file(place.path)
        heads = [found.head, *(d.head for d in inner if d.definition.owner == found.title)]
        return _shown([(f"{head.path}:{head.line}", head) for head in heads], found.title, budget)
    if found and budget.count(render(spans := code_of(found))) <= budget.tokens:
        return Observation(render(spans, found.title), tuple(spans))
    last = found.span.end_line if found else place.line + _LINES_OF_A_VALUE
    return passage(place.path, lines, place.line, last, budget)
