"""Adds to and takes from the lists in code: imported names, exports, and literals."""

import functools
import itertools
import re

from tree_sitter import Node

from deskmate.edits.indenting import indent_of
from deskmate.edits.text import lines_of
from deskmate_tools.syntax import language_of, parse, text_of, walk

_LISTS = ("list", "tuple", "set", "dictionary", "array", "object", "export_clause")
_IMPORT_LISTS = ("import_from_statement", "import_statement", "named_imports", "object_pattern")
_BINDERS = ("variable_declarator", "import_clause", "namespace_import")
_STATEMENTS = ("_statement", "_declaration")
_BODIES = ("block", "statement_block", "class_body", "lambda", "arrow_function")


def with_entry(lines: list[str], after: Node, text: str) -> list[str]:
    """On a line of its own, if that is how the entry before it stands."""
    line = lines[after.start_point.row]
    gap = f"\n{indent_of(line)}" if len(indent_of(line)) == after.start_point.column else " "
    return _rewritten(lines, after.end_byte, after.end_byte, f",{gap}{text}")


def without_listing(
    path: str,
    lines: list[str],
    line: int,
    column: int,
    *,
    only_imports: bool = False,
    source: str = "",
) -> list[str] | None:
    """Without the import, export or entry of a list that is there. None if there is none.

    An import counts only if it spells `source`.
    """
    node = _node_at(path, lines, line, column)
    literals = () if only_imports else itertools.chain(*lists_in(path, lines))
    if entry := next((each for each in literals if _covers(each, node)), None):
        is_in_a_row = entry.parent and entry.parent.type == "tuple" and not is_export_list(entry)
        is_whole = stands_for(entry) == text_of(node).strip("'\"")
        return _without_entry(lines, entry) if is_whole and not is_in_a_row else None
    statement = node
    while statement.parent and not statement.type.endswith(_STATEMENTS):
        statement = statement.parent
    if not _is_import(statement) or source not in text_of(statement):
        return None
    listed = [each for holder in walk(statement) for each in _imported(holder)]
    entry = next((each for each in listed if _covers(each, node)), None)
    if entry and only_imports and not text_of(entry).endswith(text_of(node)):
        return None  # it goes by another name here
    if entry and (len(listed) > 1 or re.match(r"import \w+, *\{", text_of(statement))):
        return _without_entry(lines, entry)
    is_bound = entry or (node.type == "identifier" and node.parent and node.parent.type in _BINDERS)
    if (listed and not entry) or not is_bound or not has_its_lines_to_itself(statement):
        return None
    rest = [*lines[: statement.start_point.row], *lines[statement.end_point.row + 1 :]]
    return list(itertools.dropwhile(lambda each: not each.strip(), rest))


def is_exported_at(
    path: str, lines: list[str], line: int, column: int, *, only_exports: bool = False
) -> bool:
    """Whether the name there is an entry in a list of exports, or of imports."""
    node = _node_at(path, lines, line, column)
    lists = lists_in(path, lines, with_imports=True)
    entry = next((each for each in itertools.chain(*lists) if _covers(each, node)), None)
    if entry is None or entry.parent is None:
        return False
    is_import = entry.parent.type in _IMPORT_LISTS and not only_exports
    return is_import or (is_export_list(entry) and entry.type != "pair")


def lists_in(path: str, lines: list[str], *, with_imports: bool = False) -> list[list[Node]]:
    """The entries of each literal and export list that stands outside all functions."""
    found = []
    for node in walk(_root(path, tuple(lines)), _BODIES):
        is_passed_on = node.parent and node.parent.child_by_field_name("source")
        if node.type in _LISTS and not is_passed_on:
            found.append([each for each in node.named_children if each.type != "comment"])
        elif with_imports:
            found.append(_imported(node))
    return list(filter(None, found))


def import_statements(path: str, lines: list[str]) -> list[str]:
    return [text_of(n) for n in _root(path, tuple(lines)).named_children if _is_import(n)]


def has_its_lines_to_itself(statement: Node) -> bool:
    before, after = statement.prev_named_sibling, statement.next_named_sibling
    follows = before and before.end_point.row == statement.start_point.row
    leads = after and after.type != "comment" and after.start_point.row == statement.end_point.row
    return not (follows or leads)


def is_export_list(entry: Node) -> bool:
    holder = entry.parent and entry.parent.parent
    left = text_of(holder.child_by_field_name("left")) if holder else ""
    return entry.type == "export_specifier" or left in ("__all__", "module.exports")


def stands_for(entry: Node) -> str:
    """The name that an entry lists. Only in `__all__` does a string stand for one."""
    if entry.type == "export_specifier":
        return text_of(entry.child_by_field_name("name"))
    text = text_of(entry.child_by_field_name("value") or entry)
    return text.strip("'\"") if is_export_list(entry) and entry.type == "string" else text


def _is_import(statement: Node) -> bool:
    is_required = re.fullmatch(r"\w+ [^=]+= *require\([^()]*\)(\.\w+)?;?", text_of(statement))
    return bool(
        is_required or "import" in statement.type or statement.child_by_field_name("source")
    )


def _imported(holder: Node) -> list[Node]:
    if holder.type in ("import_from_statement", "import_statement"):
        return holder.children_by_field_name("name")
    is_taken_apart = holder.type == "object_pattern" and "require(" in text_of(holder.parent)
    is_list = is_taken_apart or holder.type in ("named_imports", "export_clause")
    return [each for each in holder.named_children if is_list and each.type != "comment"]


def _without_entry(lines: list[str], entry: Node) -> list[str]:
    following, earlier = entry.next_sibling, entry.prev_sibling
    if following and following.type == ",":
        end = following.next_sibling if following.next_named_sibling else None
        if end or not entry.prev_named_sibling:
            stop = end.start_byte if end else following.end_byte
            return _rewritten(lines, entry.start_byte, stop, "")
    start = earlier.start_byte if earlier and earlier.type == "," else entry.start_byte
    return _rewritten(lines, start, entry.end_byte, "")


def _rewritten(lines: list[str], start: int, end: int, text: str) -> list[str]:
    """Between two offsets of the syntax tree."""
    data = "\n".join([*lines, ""]).encode()
    return lines_of((data[:start] + text.encode() + data[end:]).decode())


@functools.lru_cache(maxsize=2)
def _root(path: str, lines: tuple[str, ...]) -> Node:
    language = language_of(path)
    return parse(language or "python", list(lines) if language else []).root_node


def _node_at(path: str, lines: list[str], line: int, column: int) -> Node:
    root = _root(path, tuple(lines))
    point = line - 1, len("".join(lines[line - 1 : line])[:column].encode())
    return root.descendant_for_point_range(point, point) or root


def _covers(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte
