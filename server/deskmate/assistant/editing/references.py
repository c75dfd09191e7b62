"""Where a definition is used, as far as syntax alone can tell."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

from tree_sitter import Node

from deskmate.edits.proposal import Source
from deskmate_tools.syntax import Definition, definitions, language_of, parse

_NAMES = ("identifier", "name", "constant", "word")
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


def references(source: Source, definition: Definition, home: str) -> References:
    name, language = definition.name, language_of(source.name) or ""
    tree = parse(language, source.lines)
    declared = {found.head for found in definitions(tree, nested=True) if found.name == name}
    path = PurePosixPath(home)
    modules = {path.stem, path.parent.name}
    imports_it = any(
        re.search(rf"\b(from|require)\b.*\b{re.escape(module)}\b", source.text)
        for module in filter(None, modules)
    )
    sees_it = source.name == home or imports_it or language not in _IMPORT_BY_NAME
    is_distinctive = re.search(r"[a-z](_\w|[A-Z])", name) is not None
    columns, unsure, imports = defaultdict(list), 0, set()
    for row, line in enumerate(source.lines):
        for match in re.finditer(rf"\b{re.escape(name)}\b(?!=[^=])", line):
            point = row, len(line[: match.start()].encode(errors="replace"))
            node = tree.root_node.descendant_for_point_range(point, point)
            if row + 1 in declared or not (node and node.type.endswith(_NAMES)):
                continue
            qualifier = _QUALIFIER.search(line[: match.start()])
            if not qualifier:
                is_ours = sees_it and not (definition.owner and language in _IMPORT_BY_NAME)
            elif definition.owner:
                is_own = source.name == home and qualifier[1] in ("self", "this", "cls")
                is_ours = is_own or is_distinctive
            else:
                is_ours = qualifier[1] in modules
            if is_ours:
                columns[row + 1].append(match.start())
                imports |= {row + 1} if _is_imported(node) else set()
            unsure += not is_ours
    return References(dict(columns), unsure, imports)


def _is_imported(node: Node | None) -> bool:
    while node and not _IMPORT.match(node.type):
        node = node.parent
    return node is not None
