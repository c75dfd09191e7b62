"""One call of a function whose parameters have changed."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from deskmate.edits.checks import RejectedError, UnchangedError, check_syntax
from deskmate.edits.proposal import FileChange
from deskmate.edits.text import lines_of
from deskmate_tools.syntax import Definition, definitions, language_of, parse

_OPENING = re.compile(r"(\?\.|(::)?<[^()\n]*>)? *\(")
_TOKEN = re.compile(r"\w+|[^\w\s,]")


@dataclass(frozen=True)
class Call:
    file: str
    before: str
    arguments: str
    """With their parentheses."""
    after: str
    node: Node = field(compare=False)

    @classmethod
    def at(cls, file: str, text: str, offset: int) -> "Call | None":
        """The call whose function's name ends there."""
        if not (opening := _OPENING.match(text, offset)):
            return None
        before = text[: opening.end() - 1]
        start = len(before.encode())
        tree = parse(language_of(file) or "", text.split("\n"))
        token = tree.root_node.descendant_for_byte_range(start, start + 1)
        node = token and token.parent
        if not node or node.has_error or node.start_byte != start:
            return None
        arguments = (node.text or b"").decode()
        return cls(file, before, arguments, text[len(before + arguments) :], node)

    @property
    def text(self) -> str:
        return self.before + self.arguments + self.after


def parameters_of(definition: Definition) -> str:
    node = definition.parameters
    return " ".join((node.text or b"").decode().split()) if node else ""


def successor(old: Definition, change: FileChange, said: Collection[str]) -> Definition:
    """What a rewrite made of a definition. A method alone may not parse, so the file is read."""
    *imports, rewritten = change.targets
    first = rewritten.start + 1 + sum(len(lines.new) for lines in imports)
    tree = parse(language_of(change.source.name) or "", lines_of(change.result))
    found = [
        d for d in definitions(tree, nested=True) if first <= d.head < first + len(rewritten.new)
    ]
    peers = [d for d in found if d.owner == old.owner]  # the reply may have added a helper
    named = [d for d in peers if d.name == old.name] or [
        d for d in peers if len(peers) == 1 or d.name in said
    ]
    return named[0] if len(named) == 1 else old


def with_arguments_from(reply: str, call: Call, old: Definition, new: Definition) -> Call:
    start = re.search(rf"(?<!def )(?<!function )\b{re.escape(new.name)}(?=\()", reply)
    rest = reply[start.end() :] if start else ""
    endings = (replace(call, arguments=rest[: end.end()]) for end in re.finditer(r"\)", rest))
    placed = next((c for c in endings if Call.at(c.file, c.text, len(c.before)) == c), None)
    if placed is None:
        raise RejectedError(f"it is not a call of {new.name}")
    if _TOKEN.findall(placed.arguments) == _TOKEN.findall(call.arguments):
        raise UnchangedError
    only_adds = _holds_in_order(parameters_of(new), parameters_of(old))
    if only_adds and not _holds_in_order(placed.arguments, call.arguments):
        raise RejectedError("it drops or changes an argument that was there")
    check_syntax(call.file, call.text, placed.text)
    return placed


def _holds_in_order(whole: str, part: str) -> bool:
    tokens = iter(_TOKEN.findall(whole))
    return all(token in tokens for token in _TOKEN.findall(part))
