"""Where a definition is used, as far as syntax alone can tell, and renaming it there."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tree_sitter import Node

from deskmate.edits.checks import RejectedError
from deskmate.edits.modules.module import Import, Module
from deskmate.edits.modules.project import Project
from deskmate.edits.modules.scopes import is_shadowed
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


@dataclass(frozen=True)
class Symbol:
    name: str
    owner: str
    home: str
    is_telling: bool
    """Its name alone tells it, so that a call on any object is taken for one of it."""

    @property
    def title(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name

    @classmethod
    def of(cls, project: Project, home: str, name: str, owner: str) -> "Symbol":
        """A subclass may override a method. Any other class with one makes it doubtful."""
        is_telling = re.search(r"[a-zA-Z]_\w|[a-z][A-Z]|^_[a-z]", name) is not None
        for path in project.holding([name], like=home) if owner and is_telling else ():
            lines = project.lines_of(path) or []
            found = {each.title: each for each in members(path, lines)}
            classes = (found.get(m.owner) for m in found.values() if m.name == name and m.owner)
            if any(owner not in " ".join(lines[c.first - 1 : c.first + 1]) for c in classes if c):
                is_telling = False
        return cls(name, owner, home, is_telling)


def references(project: Project, path: str, symbol: Symbol) -> References:
    """A line that defines a function or class of that name is none."""
    name, owner, home = symbol.name, symbol.owner, symbol.home
    lines, language = project.lines_of(path) or [], language_of(path) or ""
    tree, module = parse(language, lines), project.module(path)
    defined = definitions(tree, nested=True)
    declared = {found.head for found in defined if found.name == name}
    own_lines = [
        range(d.line, d.end_line + 1) for d in defined if d.title == owner and path == home
    ]
    imports = [i for i in (module.imports if module else ()) if _leads_to(project, path, i, symbol)]
    modules = {
        PurePosixPath(home).stem,
        PurePosixPath(home).parent.name,
        *(i.alias for i in imports),
    }
    modules |= {"exports"} if path == home or imports else set()
    takes_it = any({name, "*", "default"} & {*i.names, i.alias} for i in imports)
    sees_it = path == home or language not in _IMPORT_BY_NAME or (takes_it and not declared)
    columns, unsure, import_lines = defaultdict(list), 0, set()
    for row, line in enumerate(lines):
        for match in re.finditer(rf"\b{re.escape(name)}\b(?!=[^=])", line):
            node = _node_at(tree.root_node, lines, row, match.start())
            if row + 1 in declared or not (node and node.type.endswith(_NAMES)):
                continue
            qualifier = _QUALIFIER.search(line[: match.start()])
            if not qualifier and is_shadowed(node):
                continue
            if not qualifier and node.type == "property_identifier":  # as in an interface
                is_ours = bool(owner) and symbol.is_telling
            elif not qualifier:
                is_ours = sees_it and not (owner and language in _IMPORT_BY_NAME)
            elif owner:
                is_own = qualifier[1] in ("self", "this", "cls") and any(
                    row + 1 in r for r in own_lines
                )
                is_ours = is_own or qualifier[1] == owner or symbol.is_telling
            else:
                of = node.parent.child_by_field_name("object") if node.parent else None
                is_required = of is not None and any(_is_at(of, each.statement) for each in imports)
                is_ours = qualifier[1] in modules or is_required
            if is_ours:
                columns[row + 1].append(match.start())
                import_lines |= {row + 1} if _is_imported(node) else set()
            else:
                unsure += 1
    return References(dict(columns), unsure, import_lines)


def rename(project: Project, symbol: Symbol, new: str) -> list[str]:
    """Returns the files in which the name was kept somewhere, since it may mean something else."""
    name, changed, unsure = symbol.name, dict[str, list[str]](), list[str]()
    for path in project.holding([name], like=symbol.home):
        uses, lines = references(project, path, symbol), list(project.lines_of(path) or ())
        root = parse(language_of(path) or "", lines).root_node
        places = _places(project, path, symbol, uses)
        module = project.module(path)
        taken = {name for each in (module.imports if module else ()) for name in each.names}
        taken |= {each.title for each in members(path, lines)}
        if places and replace(symbol, name=new).title in taken:
            raise RejectedError(f"{path} has a `{new}` already")
        for row, column in sorted(places, reverse=True):
            node = _node_at(root, project.lines_of(path) or [], row, column)
            is_a_key = (
                node
                and node.type == "shorthand_property_identifier"
                and not entries.is_export_list(node)
            )
            spelt = f"{name}: {new}" if is_a_key else new
            lines[row] = lines[row][:column] + spelt + lines[row][column + len(name) :]
        changed |= {path: lines} if places else {}
        unsure += [path] if uses.unsure else []
    for path, lines in changed.items():
        project.put(path, lines)
    return unsure


def _places(project: Project, path: str, symbol: Symbol, uses: References) -> set[tuple[int, int]]:
    """The row and column of its uses, its definitions and overrides, and its mentions."""
    lines, module, is_home = project.lines_of(path) or [], project.module(path), path == symbol.home
    places = {(row - 1, column) for row, columns in uses.columns.items() for column in columns}
    rows = [
        found.head - 1
        for found in definitions(parse(language_of(path) or "", lines), nested=True)
        if found.name == symbol.name
        if (is_home and found.owner == symbol.owner)
        or (symbol.owner and found.owner and symbol.is_telling)
    ]
    if module and (places or is_home):
        listed = (
            entry for each in entries.lists_in(module) for entry in each if entry.type == "string"
        )
        rows += [e.start_point.row for e in listed if entries.stands_for(e) == symbol.name]
        places |= _in_comments(module, symbol.name) if symbol.is_telling else set()
    word = re.compile(rf"\b{re.escape(symbol.name)}\b")
    return places | {(row, match.start()) for row in rows for match in word.finditer(lines[row])}


def _leads_to(project: Project, path: str, found: Import, symbol: Symbol) -> bool:
    """Whether an import is of its home, or of a file that can only pass it on."""
    source = project.resolve(path, found.module)
    if source is None or source == symbol.home:
        return source is not None
    has_its_own = any(
        m.title == symbol.name for m in members(source, project.lines_of(source) or [])
    )
    return not has_its_own and found.names != ("default",)


def _is_at(node: Node, other: Node) -> bool:
    """They may be of two parses of one text."""
    return node.byte_range == other.byte_range


def _node_at(root: Node, lines: list[str], row: int, column: int) -> Node | None:
    point = row, len(lines[row][:column].encode(errors="replace"))
    return root.descendant_for_point_range(point, point)


def _in_comments(module: Module, name: str) -> set[tuple[int, int]]:
    """The row and column of each mention in a comment or a docstring."""
    found = set()
    for row, line in enumerate(module.lines):
        for match in re.finditer(rf"\b{re.escape(name)}\b", line):
            node = _node_at(module.root, module.lines, row, match.start())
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


def _is_imported(node: Node | None) -> bool:
    while node and not _IMPORT.match(node.type):
        node = node.parent
    return node is not None
