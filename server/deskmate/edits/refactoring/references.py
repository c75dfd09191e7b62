"""Where a definition is used, as far as syntax alone can tell, and renaming it there."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

from tree_sitter import Node

from deskmate.edits.modules.module import Module
from deskmate.edits.modules.project import Project
from deskmate.edits.refactoring import entries
from deskmate.edits.refactoring.members import members
from deskmate_tools.syntax import definitions, language_of, parse

_NAMES = ("identifier", "identifier_pattern", "name", "constant", "word")
_QUALIFIER = re.compile(r"(\w*)\??(\.|::|->)$")
_IMPORT = re.compile("import_|export_specifier|use_declaration|using_|namespace_use")
_IMPORT_BY_NAME = ("python", "javascript", "typescript", "tsx")


@dataclass(frozen=True)
class References:
    columns: dict[int, list[int]]
    """Where the name starts, for each line that has it."""
    unsure: int
    """Uses of the same name that may well mean something else."""
    imports: set[int]
    """The lines that only bring the name in, or pass it on."""


def references(project: Project, path: str, name: str, owner: str, home: str) -> References:
    """A line that defines a function or class of that name is none."""
    lines, language = project.lines_of(path) or [], language_of(path) or ""
    tree, module = parse(language, lines), project.module(path)
    declared = {found.head for found in definitions(tree, nested=True) if found.name == name}
    own = [i for i in (module.imports if module else ()) if project.is_own(path, i.module)]
    modules = {PurePosixPath(home).stem, PurePosixPath(home).parent.name, *(i.alias for i in own)}
    modules |= {"exports"} if path == home or own else set()
    sees_it = (
        path == home
        or language not in _IMPORT_BY_NAME
        or any(
            name in (*i.names, i.alias) or "*" in i.names or "default" in i.names
            for i in own
            if project.resolve(path, i.module) == home
            or not _has_its_own(project, path, i.module, name)
        )
    )
    is_distinctive = _is_distinctive(name)
    columns, unsure, imports = defaultdict(list), 0, set()
    for row, line in enumerate(lines):
        for match in re.finditer(rf"\b{re.escape(name)}\b(?!=[^=])", line):
            point = row, len(line[: match.start()].encode(errors="replace"))
            node = tree.root_node.descendant_for_point_range(point, point)
            if row + 1 in declared or not (node and node.type.endswith(_NAMES)):
                continue
            qualifier = _QUALIFIER.search(line[: match.start()])
            if not qualifier and node.type == "property_identifier":  # as in an interface
                is_ours = bool(owner) and is_distinctive
            elif not qualifier:
                is_ours = sees_it and not (owner and language in _IMPORT_BY_NAME)
            elif owner:
                is_own = path == home and qualifier[1] in ("self", "this", "cls")
                is_ours = is_own or is_distinctive
            else:
                is_ours = qualifier[1] in modules
            if is_ours:
                columns[row + 1].append(match.start())
                imports |= {row + 1} if _is_imported(node) else set()
            unsure += not is_ours
    return References(dict(columns), unsure, imports)


def rename(project: Project, home: str, name: str, owner: str, new: str) -> list[str]:
    """Returns the files in which the name was kept somewhere, since it may mean something else."""
    changed, unsure = dict[str, list[str]](), list[str]()
    for path in project.holding([name], like=home):
        uses, module = references(project, path, name, owner, home), project.module(path)
        lines = list(project.lines_of(path) or ())
        places = {(row - 1, column) for row, columns in uses.columns.items() for column in columns}
        # A method of a telling name is taken to be overridden wherever else it is defined.
        rows = [
            found.head - 1
            for found in definitions(parse(language_of(path) or "", lines), nested=True)
            if found.name == name
            if (path == home and found.owner == owner)
            or (owner and found.owner and _is_distinctive(name))
        ]
        listed = (e for each in (entries.lists_in(module) if module else ()) for e in each)
        if uses.columns or path == home:
            rows += [
                e.start_point.row
                for e in listed
                if e.type == "string" and entries.stands_for(e) == name
            ]
        if module and (uses.columns or path == home) and _is_distinctive(name):
            places |= _in_comments(module, name)
        for row in rows:
            places |= {(row, m.start()) for m in re.finditer(rf"\b{re.escape(name)}\b", lines[row])}
        for row, column in sorted(places, reverse=True):
            lines[row] = lines[row][:column] + new + lines[row][column + len(name) :]
        changed |= {path: lines} if places else {}
        unsure += [path] if uses.unsure else []
    for path, lines in changed.items():
        project.put(path, lines)
    return unsure


def _in_comments(module: Module, name: str) -> set[tuple[int, int]]:
    """The row and column of each mention in a comment or a docstring."""
    found = set()
    for row, line in enumerate(module.lines):
        for match in re.finditer(rf"\b{re.escape(name)}\b", line):
            point = row, len(line[: match.start()].encode())
            node = module.root.descendant_for_point_range(point, point)
            holder = node.parent.parent if node and node.parent else None
            is_docstring = (
                node
                and node.type == "string_content"
                and holder
                and holder.type == "expression_statement"
            )
            if is_docstring or (node and node.type == "comment"):
                found.add((row, match.start()))
    return found


def _has_its_own(project: Project, importer: str, module: str, name: str) -> bool:
    """If not, a module that offers the name only passes it on."""
    path = project.resolve(importer, module) or ""
    return any(each.title == name for each in members(path, project.lines_of(path) or []))


def _is_distinctive(name: str) -> bool:
    return re.search(r"[a-zA-Z]_\w|[a-z][A-Z]|^_[a-z]", name) is not None


def _is_imported(node: Node | None) -> bool:
    while node and not _IMPORT.match(node.type):
        node = node.parent
    return node is not None
