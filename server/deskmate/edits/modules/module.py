"""One source file, as its importers and its imports see it."""

from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node


@dataclass(frozen=True)
class Import:
    module: str
    """As it is spelt."""
    statement: Node
    specifier: Node
    """Where the module is named."""
    names: tuple[str, ...] = ()
    """What is taken from the module, as it is called there. `*` is everything."""
    alias: str | None = None
    """The name that the module itself goes by."""


@dataclass(frozen=True)
class Module:
    path: str
    lines: list[str]
    root: Node
    imports: list[Import]
    exports: frozenset[str] | None
    """None if they are made at run time."""
    passes_on: tuple[str, ...] = ()
    """The modules whose exports are all its own too."""


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def walk(node: Node, skipping: tuple[str, ...] = ()) -> Iterator[Node]:
    """In the order of the text, and not into nodes of the types that are skipped."""
    pending = [node]
    while pending:
        yield (each := pending.pop())
        if each.type not in skipping:
            pending += reversed(each.named_children)


def members_used(root: Node, owner: str) -> Iterator[tuple[Node, Node]]:
    """Both sides of each `owner.name` that is read."""
    for node in walk(root):
        if node.type in ("attribute", "member_expression") and (parent := node.parent):
            left, name = node.named_children[0], node.named_children[-1]
            is_assigned = "assignment" in parent.type and parent.child_by_field_name("left") == node
            if text_of(left) == owner and not is_assigned:
                yield left, name
