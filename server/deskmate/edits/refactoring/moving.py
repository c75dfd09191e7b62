"""Moves and removes definitions and files, and mends what imports them."""

import itertools
import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from deskmate.edits.checks import RejectedError
from deskmate.edits.modules.module import Import, Module, text_of, walk
from deskmate.edits.modules.project import Project, family_of
from deskmate.edits.modules.scopes import is_shadowed
from deskmate.edits.refactoring import entries
from deskmate.edits.refactoring.importing import (
    add_import,
    copy_import,
    export_from_home,
    specifier,
    unbound_names,
)
from deskmate.edits.refactoring.members import cut_out, members
from deskmate_tools.search.imports import module_of


def follow_file(project: Project, old: str, new: str) -> None:
    """Before the file itself is renamed: its importers, and its own relative imports."""
    stem, new_stem = (posixpath.basename(module_of(path)) for path in (old, new))
    project.put(new, project.lines_of(old) or [])
    for path in dict.fromkeys([old, *project.holding([stem], like=old)]):
        if not (module := project.module(path)) or path == new:
            continue
        changes: list[tuple[Node, str]] = []
        for found in module.imports:
            home, is_relative = project.resolve(path, found.module), found.module.startswith(".")
            if home == old or (home and path == old and is_relative):
                spelt = specifier(
                    project, new if path == old else path, new if home == old else home, found
                )
                changes.append((found.specifier, spelt))
                changes += (
                    _qualifiers(module, found.module, spelt) if found.alias == found.module else []
                )
            for entry in entries.imported(found):
                is_the_file = (
                    project.submodule(path, found.module, entries.names_of(entry)[0]) == old
                )
                if is_the_file and posixpath.dirname(old) == posixpath.dirname(new):
                    changes.append((entry, text_of(entry).replace(stem, new_stem, 1)))
                    changes += _qualifiers(module, stem, new_stem) if text_of(entry) == stem else []
        if changes:
            project.put(path, entries.with_text(module.lines, changes))
    del project.changed[new]


def move_definition(project: Project, home: str, name: str, to: str) -> None:
    """Raises RejectedError where it would not work there as it does here."""
    origin, there = project.module(home), project.lines_of(to) or []
    if origin is None:
        raise RejectedError("Definitions can be moved in Python, JavaScript and TypeScript")
    rest, block = cut_out(home, origin.lines, name)
    own, theirs = (
        {m.name for m in members(*file) if not m.owner} for file in ((home, rest), (to, there))
    )
    if clash := sorted(own & theirs & set(re.findall(r"[\w$]+", "\n".join(block)))):
        raise RejectedError(f"`{name}` uses `{clash[0]}`, and {to} has another of that name")
    project.put(to, _with_block(project.module(to), block, name))
    for path in list(project.holding([name], like=home)):
        _retarget(project, path, name, home, to)
    project.put(home, rest)
    if family_of(to) == "script":
        export_from_home(project, to, name)
    needed = [
        each for each in sorted(_unbound(project, to)) if not copy_import(project, each, origin, to)
    ]
    for each in (needed := [each for each in needed if each in own]):
        add_import(project, to, each, home)
    if name in _unbound(project, home):
        if needed and family_of(home) == "python":
            raise RejectedError(
                f"`{name}` needs `{needed[0]}`, so the two files would import each other. Move both"
            )
        add_import(project, home, name, to)
    _drop_unused_imports(project, home, block)


def _with_block(module: Module | None, block: list[str], name: str) -> list[str]:
    """After the file's definitions, but before the first line that runs and uses the name."""
    if module is None or not module.lines:
        return block
    lines = module.lines
    tops = [each for each in members(module.path, module.lines) if not each.owner]
    functions = {each.first for each in tops if each.kind == "function"}
    statements = {found.statement.start_point.row for found in module.imports}
    running = (n for n in module.root.named_children if n.start_point.row + 1 not in functions)
    uses = (n.start_point.row for n in running if re.search(rf"\b{re.escape(name)}\b", text_of(n)))
    at = min(
        [tops[-1].last if tops else len(lines), *(row for row in uses if row not in statements)]
    )
    gap = [""] * (2 if family_of(module.path) == "python" else 1)
    is_before_text = at < len(lines) and bool(lines[at].strip())
    return [
        *lines[:at],
        *(gap if at and lines[at - 1].strip() else []),
        *block,
        *(gap if is_before_text else []),
        *lines[at:],
    ]


def _drop_unused_imports(project: Project, path: str, removed: list[str]) -> None:
    """Those that only the removed lines needed."""
    for name in set(re.findall(r"[\w$]+", "\n".join(removed))):
        module = project.module(path)
        if (
            module
            and len(re.findall(rf"(?<![\w$]){re.escape(name)}(?![\w$])", text_of(module.root))) == 1
        ):
            for found in (
                each for each in module.imports if each.statement.type != "export_statement"
            ):
                entry = next(
                    (e for e in entries.imported(found) if entries.names_of(e)[1] == name), None
                )
                if entry or found.alias == name:
                    project.put(path, _without(module, found, entry))


def remove_definition(project: Project, home: str, title: str) -> None:
    rest, block = cut_out(home, project.lines_of(home) or [], title)
    project.put(home, rest)
    if "." not in title:
        remove_listings(project, home, title)
    _drop_unused_imports(project, home, block)


def remove_listings(project: Project, home: str, name: str | None) -> None:
    """Before a definition goes, or with no name its whole file: the imports and exports of it."""
    stem = posixpath.basename(module_of(home))
    gone = {name} if name else set(project.exports(home) or ())
    for path in dict.fromkeys([home, *project.holding([stem, *gone], like=home)]):
        bound = set(gone) if path == home else set()
        while (module := project.module(path)) and (
            taken := next(_takers(project, module, home, name), None)
        ):
            found, entry = taken
            bound.add(entries.names_of(entry)[1] if entry else found.alias or name or "")
            project.put(path, _without(module, found, entry))
        while (module := project.module(path)) and (lines := _unlisted(module, bound)):
            project.put(path, lines)


def _takers(
    project: Project, module: Module, home: str, name: str | None
) -> Iterator[tuple[Import, Node | None]]:
    """Also through a file that passes the name on."""
    for found in module.imports:
        if (
            name is None
            and project.resolve(module.path, found.module) == home
            and not entries.imported(found)
            and _stands_alone(found)
        ):
            yield found, None
        for entry in entries.imported(found):
            source, taken = project.resolve(module.path, found.module), entries.names_of(entry)[0]
            is_passed_on = source and taken == name and not _defines(project, source, name)
            if (source == home and name in (None, taken)) or is_passed_on:
                yield found, entry


def _stands_alone(found: Import) -> bool:
    """A `require` in the middle of other code cannot just be taken out."""
    holder = found.statement.parent
    is_listed = holder is not None and holder.type == "pair" and entries.is_export_list(holder)
    return (
        found.statement.type != "call_expression"
        or is_listed
        or (holder is not None and holder.type == "expression_statement")
    )


def _defines(project: Project, path: str, name: str) -> bool:
    return any(each.title == name for each in members(path, project.lines_of(path) or []))


def _unlisted(module: Module, names: set[str]) -> list[str] | None:
    for entry in (entry for listed in entries.lists_in(module) for entry in listed):
        is_in_a_row = (
            entry.parent and entry.parent.type == "tuple" and not entries.is_export_list(entry)
        )
        if entries.stands_for(entry) in names and not is_in_a_row:
            return entries.without_entry(module.lines, entry)
    for node in module.root.named_children:
        left, _, right = text_of(node).rstrip(";").partition(" = ")
        if right in names and left.removeprefix("module.").startswith("exports."):
            return entries.without_statement(module.lines, node)
    return None


def _without(module: Module, found: Import, entry: Node | None) -> list[str]:
    if entry is None or len(found.names) == 1:
        holder = found.statement.parent  # `name: require(…)` in a list of exports
        if holder and holder.type == "pair":
            return entries.without_entry(module.lines, holder)
        return _trimmed(entries.without_statement(module.lines, found.statement))
    return entries.without_entry(module.lines, entry)


def _trimmed(lines: list[str]) -> list[str]:
    """A file's only import leaves blank lines at its top."""
    return list(itertools.dropwhile(lambda line: not line.strip(), lines))


def _retarget(project: Project, path: str, name: str, home: str, to: str) -> None:
    module = project.module(path)
    for found in reversed(module.imports if module else []):
        taken = [entry for entry in entries.imported(found) if entries.names_of(entry)[0] == name]
        if module and taken and project.resolve(path, found.module) == home:
            now, row = project.lines_of(path) or [], found.statement.end_point.row + 1
            indent = " " * found.statement.start_point.column
            moved = indent + entries.only(found, taken[0], specifier(project, path, to, found))
            lines = [*now[:row], *([] if path == to else moved.split("\n")), *now[row:]]
            if len(found.names) == 1:
                project.put(path, _trimmed(entries.without_statement(lines, found.statement)))
            else:
                project.put(path, entries.without_entry(lines, taken[0]))


def _qualifiers(module: Module, old: str, new: str) -> list[tuple[Node, str]]:
    owners = (node.child_by_field_name("object") for node in walk(module.root))
    return [
        (owner, new)
        for owner in owners
        if owner and text_of(owner) == old and not is_shadowed(owner)
    ]


def _unbound(project: Project, path: str) -> set[str]:
    module = project.module(path)
    return unbound_names(module) if module else set()
