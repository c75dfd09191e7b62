"""Renames a symbol across the project, and refuses where the new name would mean something else."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from deskmate.edits.entries import is_exported_at
from deskmate.edits.members import members
from deskmate.languages.client import Client
from deskmate.languages.connection import RefusedError
from deskmate.languages.judges import Judges
from deskmate.languages.places import Place, TextEdit, edited, spellings
from deskmate.languages.symbols import definition_in
from deskmate_tools.errors import ToolError
from deskmate_tools.workspace import Workspace

_MOST_ASKED = 1500  # places


@dataclass(frozen=True)
class Renamed:
    files: dict[str, list[str]]
    """The new lines of each file that changes."""
    left: list[Place]
    """Where the old name still stands, and the server cannot tell what it means."""


def rename_symbol(judges: Judges, workspace: Workspace, path: str, title: str, to: str) -> Renamed:
    """Raises ToolError if it must not be done, and UnavailableError if it cannot."""
    name = title.rpartition(".")[2]
    to = to.removeprefix(title.removesuffix(name))
    if not to.replace("$", "_").isidentifier() or to == name:
        raise ToolError(f"`{to}` is no new name.")
    server = judges.server_for(path)
    with judges.bench(workspace, server) as bench:
        client = bench.client(server, workspace)
        if workspace.finds_unsaved({place.path for place in client.spelt(name)}):
            client = bench.client(server, workspace)
        home = definition_in(client, path, title)
        _refuse_a_sibling(client, home, to)
        try:
            edits, left = _edits(client, home, name, to)
        except RefusedError as error:
            raise ToolError(f"{server.title} will not rename it: {error}") from None
        files = edited_files(client, edits)
        asked = {edit.start.path for edit in edits}
        was = _meanings(client, [*(edit.start for edit in edits), *_rivals(client, to, asked)])
        old_faults = Counter(
            f.code for f in client.faults([path])[path] if f.start.line == home.line
        )
        texts = {name: "\n".join([*lines, ""]) for name, lines in files.items()}
        client = bench.client(server, workspace.with_changes(texts))
        for fault in client.faults([path])[path]:
            if fault.start.line == home.line and not old_faults[fault.code]:
                raise ToolError(f"`{to}` cannot be its name: {fault.message}")
        _refuse_a_capture(client, was, edits, to)
    return Renamed(files, left + _spelt_elsewhere(workspace, name, server.suffixes))


def edited_files(client: Client, edits: Iterable[TextEdit]) -> dict[str, list[str]]:
    by_file: dict[str, list[TextEdit]] = {}
    for edit in edits:
        by_file.setdefault(edit.start.path, []).append(edit)
    if foreign := sorted(path for path in by_file if not client.lines(path)):
        raise ToolError(f"That would change {foreign[0]}, which is not the workspace's own.")
    return {path: edited(client.lines(path), by_file[path]) for path in sorted(by_file)}


def _edits(client: Client, home: Place, name: str, to: str) -> tuple[list[TextEdit], list[Place]]:
    """A server stops at an override or at an export, so it is asked again from there."""
    spelt = client.spelt(name)
    client.open({place.path for place in spelt})
    edits = {edit.start: edit for edit in client.rename(home, to)}
    if home not in edits:
        raise RefusedError("it found no name there")
    waiting = [place for place in client.implementations(home) if place in spelt]
    meanings = {
        place: client.definitions(place) for place in spelt[:_MOST_ASKED] if place not in edits
    }
    asked = {home}
    while True:
        for place, edit in edits.items():
            if edit.text != to and is_exported_at(place.path, client.lines(place.path), *place[1:]):
                edits[place] = edit._replace(text=to)
                waiting.append(place)
        renamed = {place for place, edit in edits.items() if edit.text == to}
        waiting += [
            place
            for place, targets in meanings.items()
            if targets and place not in edits and renamed.issuperset(targets)
        ]
        if not (waiting := [place for place in waiting if place not in asked]):
            break
        asked.add(start := waiting.pop())
        with contextlib.suppress(RefusedError):
            edits = {edit.start: edit for edit in client.rename(start, to)} | edits
        if client.lines(start.path)[start.line - 1][: start.column].endswith("."):
            edits.setdefault(start, _plain_edit(start, name, to))
    left = [place for place in spelt if place not in edits and not meanings.get(place)]
    touched = {place.path for place in edits}
    for place in [each for each in left if each.path in touched]:
        if is_exported_at(place.path, client.lines(place.path), *place[1:]):  # in `__all__`
            edits[place] = _plain_edit(place, name, to)
            left.remove(place)
    return sorted(edits.values()), left


def _plain_edit(place: Place, name: str, to: str) -> TextEdit:
    return TextEdit(place, place._replace(column=place.column + len(name)), to)


def _refuse_a_sibling(client: Client, home: Place, to: str) -> None:
    found = members(home.path, client.lines(home.path))
    own = [each for each in found if each.first <= home.line <= each.last]
    for other in found if own and own[-1].name in client.lines(home.path)[home.line - 1] else ():
        if (other.owner, other.name) == (own[-1].owner, to) and home.path.endswith(".py"):
            raise ToolError(f"{home.path} has a `{to}` already, on line {other.first}.")


def _rivals(client: Client, to: str, touched: set[str]) -> list[Place]:
    return sorted(client.spelt(to), key=lambda place: place.path not in touched)


def _meanings(client: Client, places: list[Place]) -> dict[Place, set[tuple[str, int]]]:
    """The file and line that each leads to. A rename moves no line."""
    return {
        place: {target[:2] for target in client.definitions(place)}
        for place in places[:_MOST_ASKED]
    }


def _refuse_a_capture(
    client: Client, was: dict[Place, set[tuple[str, int]]], edits: list[TextEdit], to: str
) -> None:
    """Each name must lead to the definition that it led to before."""
    plain = {edit.start for edit in edits if edit.text == to}
    others = {edit.start for edit in edits} - plain
    for place, meant in was.items():
        if not meant or place in others:
            continue
        earlier = (e for e in edits if e.start[:2] == place[:2] and e.start < place)
        moved_by = sum(len(e.text) - (e.end.column - e.start.column) for e in earlier)
        now = {t[:2] for t in client.definitions(place._replace(column=place.column + moved_by))}
        if strange := sorted(now - meant):
            clash = strange[0] if place in plain else min(meant)
            raise ToolError(
                f"`{to}` would clash at {place.path}:{place.line} with the `{to}` of "
                f"{clash[0]}:{clash[1]}. Choose another name."
            )


def _spelt_elsewhere(workspace: Workspace, name: str, suffixes: tuple[str, ...]) -> list[Place]:
    """In docs, templates and the code of other languages."""

    def places() -> Iterator[Place]:
        for path in workspace.listing.paths:
            if not path.endswith(suffixes):
                with contextlib.suppress(ToolError):
                    yield from spellings(path, workspace.lines(path, skims=True), name)

    return list(places())
