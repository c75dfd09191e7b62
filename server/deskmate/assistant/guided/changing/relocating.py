"""Moves and removes definitions. The server finds what imports them, and writes new imports."""

import posixpath
import re

from deskmate.assistant.guided.changing.exporting import export, import_into
from deskmate.assistant.proposals.reply_checks import home_of
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.edits.entries import import_statements, is_exported_at, without_listing
from deskmate.edits.members import cut_out, members, with_block
from deskmate.edits.placements.placement import new_imports
from deskmate.edits.proposal import Source
from deskmate.edits.python import insert_imports
from deskmate.edits.text import lines_of
from deskmate.languages.imports import with_imports
from deskmate.languages.places import spellings
from deskmate.languages.symbols import definition_in, uses_of
from deskmate_tools.errors import ToolError
from deskmate_tools.search.imports import module_of
from deskmate_tools.syntax import family_of


def unlist(
    files: WorkingFiles, home: str, title: str, *, is_moving: bool = False
) -> dict[str, bool]:
    """Takes out the imports and exports of a definition. Raises UnavailableError.

    Of one that moves, only the imports from its own file. Returns the files that had one, and
    whether that was an export.
    """
    with files.code.client(home) as client:
        uses = uses_of(client, definition_in(client, home, title), title)
    holders = {home, *(place.path for place in uses.certain)}
    strings = [place for place in uses.unsure if place.path in holders]
    source = posixpath.basename(module_of(home)) if is_moving else ""
    had: dict[str, bool] = {}
    for path, line, column in sorted([*uses.certain, *strings], reverse=True):
        lines = files.open(path).lines
        rest = without_listing(path, lines, line, column, only_imports=is_moving, source=source)
        if rest is not None:
            files.write(path, rest)
            had[path] = is_exported_at(path, lines, line, column, only_exports=True)
    return had


def cut_definition(files: WorkingFiles, home: str, title: str) -> list[str]:
    """With the imports that only it needed. Returns its lines."""
    lines, block = cut_out(home, files.open(home).lines, title)
    files.write(home, _without_unused(home, lines, block))
    return block


def move_definition(files: WorkingFiles, home: str, name: str, to: str) -> None:
    """Raises ToolError where it would not work there as it does here, and UnavailableError."""
    origin = files.open(home)
    needed = _own_names_needed(files, home, name, to)
    importers = unlist(files, home, name, is_moving=True)
    block = cut_definition(files, home, name)
    there = files.open(to, may_be_new=True).lines
    files.write(to, _with_its_imports(origin, to, with_block(to, there, block, name), there, block))
    if family_of(home) == "script":
        for each, place in [(name, to), *((each, home) for each in needed)]:
            export(files, place, each, place, like=origin.text)

    def home_for(wanted: str) -> str | None:
        return home if wanted in needed else home_of(files.code, wanted, to)

    with files.code.client(to) as client:
        lines = with_imports(client, to, client.lines(to), _words(block), home_for)
    files.write(to, lines)
    if name in _words(files.open(home).lines):
        importers[home] = False
    for path, is_export in importers.items():
        if path != to:
            (export if is_export else import_into)(files, path, name, to)


def _with_its_imports(
    origin: Source, to: str, lines: list[str], there: list[str], block: list[str]
) -> list[str]:
    """They are copied as they stand, but for relative ones in another folder."""
    statements = import_statements(origin.name, origin.lines)
    if posixpath.dirname(origin.name) != posixpath.dirname(to):
        statements = [each for each in statements if not re.search(r"""from \.|['"]\.""", each)]
    copied = lines_of("\n".join(new_imports(statements, block, there)))
    last = (import_statements(to, lines) or [""])[-1].rpartition("\n")[2]
    if copied and family_of(to) == "python":
        added = insert_imports(lines, ["import"], len(lines))
        assert added is not None
        at, copied = added.start, [s for row in added.new for s in (copied if row else [row])]
    else:
        at = next((n for n, line in enumerate(lines, 1) if last and last in line), 0)
        copied += [""] if copied and not at else []
    return _without_unused(to, [*lines[:at], *copied, *lines[at:]], copied)


def _without_unused(path: str, lines: list[str], spelt_in: list[str]) -> list[str]:
    """Without the imports of those words of `spelt_in` that the file has nowhere else."""
    for name in _words(spelt_in):
        places = list(spellings(path, lines, name))
        if len(places) == 1 and not is_exported_at(path, lines, *places[0][1:], only_exports=True):
            rest = without_listing(path, lines, *places[0][1:], only_imports=True)
            lines = lines if rest is None else rest
    return lines


def _words(lines: list[str]) -> set[str]:
    return set(re.findall(r"(?<![\w$.])[\w$]+", "\n".join(lines)))


def _own_names_needed(files: WorkingFiles, home: str, name: str, to: str) -> list[str]:
    if family_of(home) not in ("python", "script") or family_of(home) != family_of(to):
        raise ToolError("Definitions can be moved in Python, JavaScript and TypeScript.")
    rest, block = cut_out(home, files.open(home).lines, name)
    used = _words(block)
    needed = [each.name for each in members(home, rest) if each.title in used]
    theirs = {each.title for each in members(to, files.open(to, may_be_new=True).lines)}
    if clash := sorted(theirs.intersection(needed)):
        raise ToolError(f"`{name}` uses `{clash[0]}`, and {to} has another of that name.")
    if needed and family_of(home) == "python" and name in _words(rest):
        raise ToolError(
            f"`{name}` needs `{needed[0]}`, so the two files would import each other. Move both."
        )
    return needed
