"""Adds to and takes from the lists in code: imported names, exports, and literals."""

import re
from collections.abc import Iterable

from tree_sitter import Node

from deskmate.edits.indenting import indent_of
from deskmate.edits.modules.module import Import, Module, text_of, walk
from deskmate.edits.text import lines_of

_LISTS = ("list", "tuple", "set", "dictionary", "array", "object", "export_clause")
_BODIES = ("block", "statement_block", "class_body", "lambda", "arrow_function")


def rewritten(lines: list[str], edits: Iterable[tuple[int, int, str]]) -> list[str]:
    """Each edit has new text for the bytes between two offsets of the syntax tree."""
    data = "\n".join([*lines, ""]).encode()
    for start, end, text in sorted(set(edits), reverse=True):
        data = data[:start] + text.encode() + data[end:]
    return lines_of(data.decode())


def with_text(lines: list[str], changes: Iterable[tuple[Node, str]]) -> list[str]:
    return rewritten(lines, ((node.start_byte, node.end_byte, text) for node, text in changes))


def with_entry(lines: list[str], after: Node, text: str) -> list[str]:
    """On a line of its own, if that is how the entry before it stands."""
    line = lines[after.start_point.row]
    gap = f"\n{indent_of(line)}" if len(indent_of(line)) == after.start_point.column else " "
    return rewritten(lines, [(after.end_byte, after.end_byte, f",{gap}{text}")])


def without_entry(lines: list[str], entry: Node) -> list[str]:
    following, earlier = entry.next_sibling, entry.prev_sibling
    if following and following.type == ",":
        end = following.next_sibling if following.next_named_sibling else None
        if end or not entry.prev_named_sibling:
            stop = end.start_byte if end else following.end_byte
            return rewritten(lines, [(entry.start_byte, stop, "")])
    start = earlier.start_byte if earlier and earlier.type == "," else entry.start_byte
    return rewritten(lines, [(start, entry.end_byte, "")])


def without_statement(lines: list[str], statement: Node) -> list[str]:
    return [*lines[: statement.start_point.row], *lines[statement.end_point.row + 1 :]]


def imported(found: Import) -> list[Node]:
    """The entries of an import's list of names."""
    if found.statement.type == "import_from_statement":
        return found.statement.children_by_field_name("name")
    parts = list(walk(found.statement))
    patterns = [each for p in parts if p.type == "object_pattern" for each in p.named_children]
    return patterns or [part for part in parts if part.type.endswith("_specifier")]


def names_of(entry: Node) -> tuple[str, str]:
    """As the module has it, and as the importer does."""
    words = re.findall(r"[\w$]+", text_of(entry).removeprefix("type "))
    return words[0], words[-1]


def only(found: Import, entry: Node | None, specifier: str) -> str:
    """The statement again, for one of its names, and from another module."""
    statement, entries = found.statement, imported(found)
    edits = [(found.specifier.start_byte, found.specifier.end_byte, specifier)]
    if entry and len(entries) > 1:
        edits.append((entries[0].start_byte, entries[-1].end_byte, text_of(entry)))
    shifted = ((a - statement.start_byte, b - statement.start_byte, text) for a, b, text in edits)
    return "\n".join(rewritten(text_of(statement).split("\n"), shifted))


def lists_in(module: Module) -> list[list[Node]]:
    """The entries of each literal and export list that stands outside all functions."""
    found = (node for node in walk(module.root, _BODIES) if node.type in _LISTS)
    own = (n for n in found if not (n.parent and n.parent.child_by_field_name("source")))
    return [[each for each in node.named_children if each.type != "comment"] for node in own]


def is_export_list(entry: Node) -> bool:
    holder = entry.parent and entry.parent.parent
    left = text_of(holder.child_by_field_name("left")) if holder else ""
    return entry.type == "export_specifier" or left in ("__all__", "module.exports")


def stands_for(entry: Node) -> str:
    """The name that an entry lists. Only in `__all__` does a string stand for one."""
    if entry.type == "export_specifier":
        return names_of(entry)[0]
    text = text_of(entry.child_by_field_name("value") or entry)
    return text.strip("'\"") if is_export_list(entry) and entry.type == "string" else text
