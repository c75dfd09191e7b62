"""Tells a change that mends a reported problem from one that only hides it."""

import re
from collections import Counter

from tree_sitter import Node

from deskmate.edits.proposal import FileChange
from deskmate.edits.text import lines_of
from deskmate_tools.syntax import language_of, parse, text_of

_SUPPRESSION = re.compile(
    r"\b(type|pyright|ty|pyre|mypy): ?ignore\b|\bnoqa\b|\b(pylint|rubocop): ?disable\b"
    r"|@ts-(ignore|expect-error|nocheck)|\b(eslint-disable|biome-ignore|nolint|no_type_check)\b"
    r"|#!?\[allow\(|@SuppressWarnings|#pragma warning disable|@diagnostic disable",
    re.IGNORECASE,
)
_SWALLOWING = re.compile(
    r"\bexcept( (Base)?Exception)?( as \w+)?:\s*(pass|\.\.\.)\s|\bcatch\b\s*(\([^)]*\))?\s*\{\s*\}"
)
_ANY_TYPE = re.compile(r"(^|\| ?|^Optional\[|^typing\.)(Any|any|object|unknown)\b")
_CASTS = ("as_expression", "non_null_expression")


def silencing_warning(change: FileChange) -> str | None:
    told = silencing_in(change)
    return (
        told and f"{change.destination.name}: it {told}, which hides the problem and fixes nothing."
    )


def silencing_in(change: FileChange) -> str | None:
    """What it does in the place of a fix, as the end of a sentence."""
    before, after = change.source.text, change.result
    for pattern, told in ((_SUPPRESSION, "adds"), (_SWALLOWING, "swallows the error with")):
        old, new = (Counter(match[0] for match in pattern.finditer(t)) for t in (before, after))
        if added := new - old:
            return f"{told} `{' '.join(next(iter(added)).split())}`"
    if (language := language_of(change.source.name)) is None:
        return None
    was, now = (_Typed(language, text) for text in (before, after))
    if lost := (was.annotations.keys() - now.annotations.keys()) & now.unannotated:
        return f"removes the annotation `{was.annotations[min(lost)]}`"
    for place, annotation in now.annotations.items():
        if _ANY_TYPE.search(annotation) and not _ANY_TYPE.search(was.annotations.get(place, "any")):
            return f"widens a type to `{annotation}`"
    return "only adds a cast" if now.casts > was.casts and now.code == was.code else None


class _Typed:
    """A file's annotations, by the function and the name that they are on, and the rest of it."""

    def __init__(self, language: str, text: str) -> None:
        self.annotations: dict[tuple[str, str], str] = {}
        self.unannotated: set[tuple[str, str]] = set()
        self.code: list[str] = []
        self.casts = 0
        pending = [(parse(language, lines_of(text)).root_node, "")]
        while pending:
            node, owner = pending.pop()
            if node.child_by_field_name("parameters"):
                owner = f"{owner}.{text_of(node.child_by_field_name('name'))}"
                self._note((owner, ""), node.child_by_field_name("return_type"))
            elif _binds_a_name(node):
                name = re.findall(r"[\w.]*", text_of(node).lstrip("*."))[0]
                self._note((owner, name), node.child_by_field_name("type"))
            if cast := _cast_value(node):
                self.casts += 1
                pending.append((cast, owner))
            elif "import" not in node.type and node.type != "comment":
                self.code += [] if node.children or node.type in "()" else [text_of(node)]
                pending += ((child, owner) for child in reversed(node.children))

    def _note(self, place: tuple[str, str], annotation: Node | None) -> None:
        if annotation:
            self.annotations[place] = text_of(annotation).lstrip(": ")
        else:
            self.unannotated.add(place)


def _binds_a_name(node: Node) -> bool:
    is_parameter = node.is_named and node.parent and node.parent.type.endswith("parameters")
    return bool(is_parameter) or node.type in ("assignment", "variable_declarator")


def _cast_value(node: Node) -> Node | None:
    if node.type in _CASTS and not text_of(node).endswith(" const"):
        return node.named_children[0]
    arguments = node.child_by_field_name("arguments") if node.type == "call" else None
    is_cast = arguments and re.fullmatch(r"(\w+\.)?cast", text_of(node.children[0]))
    return (
        arguments.named_children[-1] if arguments and is_cast and arguments.named_children else None
    )
