"""Picks the few lines of a long text that a change is about."""

import re
from collections.abc import Callable, Mapping

from tree_sitter import Node

from deskmate.edits.members import Member, members
from deskmate_tools.search.terms import terms
from deskmate_tools.syntax import language_of, parse, text_of, walk

_LONGEST_CLASS, _LONGEST_FUNCTION, _LONGEST = 20, 70, 35  # lines that are rewritten whole
_BLOCKS = ("block", "body", "compound_statement")
_TEST = re.compile(r"(async )?def test|(\w+\.)?(it|test)(\.\w+)?\(")


def narrowed(
    path: str, lines: list[str], member: Member, weights: Mapping[str, float]
) -> tuple[int, int]:
    """A long class to the method that fits some terms best, and a long function to a statement."""
    size = member.last - member.first + 1
    weights = {term: weight for term, weight in weights.items() if term not in terms(member.name)}

    def fit(each: Member) -> float:
        held, named = set(terms("\n".join(lines[each.first - 1 : each.last]))), terms(each.name)
        return sum(
            2 * weight if term in named else weight
            for term, weight in weights.items()
            if term in held
        )

    methods = [m for m in members(path, lines) if m.owner == member.title and m.kind == "function"]
    if methods and size > _LONGEST_CLASS:
        return narrowed(path, lines, max(methods, key=fit), weights)
    if size > _LONGEST_FUNCTION:
        return _best_statement(path, lines, member.first, member.last, weights)
    return member.first, member.last


def _best_statement(
    path: str, lines: list[str], first: int, last: int, weights: Mapping[str, float]
) -> tuple[int, int]:
    """Its first and last lines, from 1. It is whole, so that its rewrite can be checked."""

    def fit(node: Node) -> tuple[float, int]:
        held = set(terms(text_of(node)))
        return sum(weight for term, weight in weights.items() if term in held), -len(held)

    statements = [
        node
        for node in _statements(path, lines)
        if first < _rows(node)[0] and _rows(node)[1] <= min(last, _rows(node)[0] + _LONGEST)
        if node.type != "comment" and not text_of(node).startswith(('"', "'"))
    ]
    return _rows(max(statements, key=fit)) if statements else (first, last)


def statement_at(path: str, lines: list[str], line: int) -> tuple[int, int]:
    """The first and last lines of the innermost one."""
    around = [rows for rows in map(_rows, _statements(path, lines)) if rows[0] <= line <= rows[1]]
    return min(around, key=lambda rows: rows[1] - rows[0], default=(line, line))


def _statements(path: str, lines: list[str]) -> list[Node]:
    nodes = walk(parse(language_of(path) or "", lines).root_node)
    return [n for n in nodes if n.parent and n.parent.type.endswith(_BLOCKS)]


def tests_with(path: str, lines: list[str], fits: Callable[[str], bool]) -> list[tuple[int, int]]:
    """The lines of each innermost test whose text fits."""
    tests = [
        node
        for node in walk(parse(language_of(path) or "", lines).root_node)
        if node.type in ("function_definition", "expression_statement")
        if _TEST.match(text_of(node)) and fits(text_of(node))
    ]
    tests = [n.parent if n.parent and n.parent.type == "decorated_definition" else n for n in tests]
    rows = [_rows(node) for node in tests]
    return [(a, b) for a, b in rows if not any(a < first and last <= b for first, last in rows)]


def _rows(node: Node) -> tuple[int, int]:
    return node.start_point.row + 1, node.end_point.row + 1
