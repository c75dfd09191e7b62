"""Follows a name to the line that gives it its value: a constant, or a base class's attribute."""

import re
from collections.abc import Iterator, Mapping, Sequence

from deskmate_tools.following.names import OWN_OBJECT, Defined, Names
from deskmate_tools.search.chunks import assigned_name
from deskmate_tools.search.imports import module_of
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.terms import terms
from deskmate_tools.spans import Span
from deskmate_tools.syntax import CONSTRUCTORS, language_of

_CONSTANT = re.compile(r"_?[A-Z][A-Z\d]*(?:_[A-Z\d]+)+|_?[A-Z]{3,}")
_NAME = re.compile(r"(?:([\w$]+)\.)?([A-Za-z_$][\w$]*+)(?!\s*\(|\.\w+\b(?!\s*\()|\s*=[^=])")
_BEFORE_A_VALUE = re.compile(r"(?:(?<![=!<>])=|\?\?|\|\||\b(?:return|or|else))\s*$")
_COMMENT = re.compile(r"\s*(#|//|/\*|\*)")
_MOST_NAMES, _MOST_HOPS, _LONGEST_VALUE = 6, 3, 8


def values_behind(names: Names, shown: Sequence[Span], weights: Mapping[str, float]) -> list[Span]:
    """Where the names on the lines that match a query get their values, the best match first."""
    path, uses = shown[0].path, dict[tuple[str, str], tuple[float, int]]()
    for number, line in (row for span in shown for row in span.numbered()):
        fit = sum(weights[term] for term in weights.keys() & terms(line))
        for receiver, name in _names_on(line) if fit and language_of(path) else ():
            own_fit = fit + sum(weights[term] for term in weights.keys() & terms(name))
            uses[receiver, name] = max(uses.get((receiver, name), (0, 0)), (own_fit, number))
    found: list[Span] = []
    for (receiver, name), (_, number) in sorted(uses.items(), key=lambda use: -use[1][0])[
        :_MOST_NAMES
    ]:
        found += value_of(names, name, receiver, path, number)
    return list(dict.fromkeys(found))


def value_of(names: Names, name: str, receiver: str, path: str, line: int) -> list[Span]:
    """Its assignment, then that of the name which it is assigned, and so on."""
    found: list[Span] = []
    while len(found) < _MOST_HOPS and (span := _assignment(names, name, receiver, path, line)):
        found.append(span)
        line, text = next(row for row in span.numbered() if not _COMMENT.match(row[1]))
        following = [each for each in _names_on(text) if each != (receiver, name)]
        if not following:
            break
        (receiver, name), path = following[0], span.path
    return list(dict.fromkeys(found))


def inherited(names: Names, start: Defined, weights: Mapping[str, float]) -> list[Span]:
    """The line that names a class's bases, and the best match among what only they set."""
    lineage, asked = names.lineage(start), weights.keys() - set(terms(start.name))
    settings = {name: span for each in reversed(lineage) for name, span in _settings(names, each)}
    fits = {name: sum(weights[term] for term in asked & {*terms(name)}) for name in settings}
    best = max(filter(fits.get, fits), key=lambda name: (fits[name], -len(name)), default=None)
    if best is None or start in names.around((span := settings[best]).path, span.line):
        return []
    return [start.head, span, *values_behind(names, [span], weights)[:_MOST_HOPS]]


def _settings(names: Names, owner: Defined) -> Iterator[tuple[str, Span]]:
    """A class's attributes, and the parameters of its constructor that have a default."""
    members = [d for d in names.in_file(owner.path) if d.definition.owner == owner.title]
    for made_by in (each for each in members if each.name in CONSTRUCTORS):
        listed = made_by.definition.parameters
        header = listed.end_point.row + 1 if listed else 0
        for number, line in reversed(made_by.span.numbered()):
            pattern = r"(\w+)(?:\s*:[^=,]+)?\s*=" if number <= header else r"(?:self|this)\.(\w+) ="
            for name in re.findall(pattern, line):
                yield name, _statement(owner.path, owner.lines, number)
    for number, line in owner.span.numbered():
        is_in_method = any(d.definition.line <= number <= d.definition.end_line for d in members)
        if not is_in_method and (name := assigned_name(line)):
            yield name, _statement(owner.path, owner.lines, number)


def _names_on(line: str) -> list[tuple[str, str]]:
    """Constants, and what stands where a value does, each with its receiver."""
    code = "" if _COMMENT.match(line) else re.sub(r"""(["']).*?\1|\s(#|//).*""", '""', line[:400])
    return [
        (match[1] or "", match[2])
        for match in _NAME.finditer(code)
        if match[2] != assigned_name(code) or match[1]
        if _CONSTANT.fullmatch(match[2])
        or (
            not re.match("_*[A-Z]", match[2])
            and (match[1] in OWN_OBJECT or _BEFORE_A_VALUE.search(code, 0, match.start()))
        )
    ]


def _assignment(names: Names, name: str, receiver: str, path: str, line: int) -> Span | None:
    if receiver in OWN_OBJECT:
        owners = names.own_classes(path, line)
        own = (dict(_settings(names, owner)).get(name) for owner in owners)
        return next(filter(None, own), None)
    is_constant = _CONSTANT.fullmatch(name)
    functions = [d for d in names.around(path, line) if d.definition.is_function]
    local = rf"(?m)(?:[(,]|^\s*(?:\w+ )?)\s*{re.escape(name)}\s*[:=,)]"
    if not (is_constant or receiver) and any(re.search(local, d.span.text) for d in functions):
        return None
    places = [
        (home, chunk)
        for home, chunk in names.searcher.defining(name)
        if chunk.title.rpartition(".")[2] != name and kind_of(home) in (Kind.SOURCE, kind_of(path))
    ]
    holders = {receiver} if receiver else {"", *(d.title for d in names.around(path, line))}
    in_reach = [
        (home, chunk)
        for home, chunk in places
        if chunk.title in holders
        or (not chunk.title and f"/{module_of(home)}".endswith(f"/{receiver}"))
    ]
    near = [each for each in in_reach if each[0] == path]
    near = near or [each for each in in_reach if each[0] in names.imported_by(path)]
    if not near and is_constant and len(in_reach or places) == 1:
        near = in_reach or places
    for home, chunk in near[:1]:
        lines = names.searcher.workspace.lines(home)
        for number in range(chunk.line, min(chunk.end_line, len(lines)) + 1):
            if assigned_name(lines[number - 1]) == name and "require(" not in lines[number - 1]:
                return _statement(home, lines, number)
    return None


def _statement(path: str, lines: list[str], number: int) -> Span:
    """With the comment above it, and up to where its brackets close."""
    last, depth = number, 0
    for last in range(number, min(number + _LONGEST_VALUE, len(lines) + 1)):
        depth += sum(map(lines[last - 1].count, "([{")) - sum(map(lines[last - 1].count, ")]}"))
        if depth <= 0 or re.search(r"\)\s*\{$", lines[last - 1]):
            break
    has_comment = number > 1 and re.match(r"\s*(#|//)", lines[number - 2])
    return Span.of(path, lines, number - 1 if has_comment else number, last)
