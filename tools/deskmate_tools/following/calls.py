"""`follow_calls`: the functions that one calls, and those that they call."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from deskmate_tools.errors import ToolError
from deskmate_tools.following.names import Defined, Names
from deskmate_tools.search.excerpts import render
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.spans import Budget, Observation, Span
from deskmate_tools.syntax import CONSTRUCTORS

_CALLS = {
    "call", "call_expression", "new_expression", "method_invocation", "invocation_expression",
    "object_creation_expression", "function_call", "function_call_expression",
    "member_call_expression", "scoped_call_expression",
}  # fmt: skip
_CALLEE = re.compile(r"(?:([\w$]+|[)\]])(?:\(\))?\s*(?:\??\.|::?|->)\s*)?([\w$]+)\s*(?:<.*>)?$")
_COMMENT = re.compile(r"\s*(?:#|//+|/\*+|\*+/?|--)\s*(.*?)\s*(?:\*/)?")
_DEEPEST, _TOKENS_A_CALL, _MOST = 5, 30, 40
_LEAST_FOR_A_BODY = 80  # tokens


@dataclass
class Link:
    """One function in a chain of calls."""

    found: Defined
    depth: int = 0
    callees: list["Link"] = field(default_factory=list)

    def __iter__(self) -> Iterator["Link"]:
        yield self
        for callee in self.callees:
            yield from callee

    def outline(self) -> str:
        """A Markdown list, in the order of the calls."""
        rows = []
        for link in self:
            found, purpose = link.found, _purpose(link.found)
            row = f"{'  ' * link.depth}- `{found.title}` ({found.path}:{found.head.line})"
            rows.append(f"{row}: {purpose}" if purpose else row)
        return "\n".join(rows)


def follow_calls(searcher: Searcher, budget: Budget, name: str) -> Observation:
    names = Names(searcher)
    if not (found := names.called(name)):
        raise ToolError(f"No function is called {name}. Try `search`.")
    return show_chain(chain_from(names, found[0], budget), budget)


def chain_from(names: Names, start: Defined, budget: Budget) -> Link:
    """The nearest calls first, for as long as they fit. A function is listed once."""
    links, most = [Link(start)], min(budget.tokens * 2 // 3 // _TOKENS_A_CALL, _MOST)
    for link in links:
        for callee in callees_of(names, link.found) if link.depth < _DEEPEST else ():
            if len(links) < most and all(callee != each.found for each in links):
                links.append(Link(callee, link.depth + 1))
                link.callees.append(links[-1])
    return links[0]


def show_chain(chain: Link, budget: Budget) -> Observation:
    """The first function's code, the chain, and the code of as many others as fit."""
    outline = (
        f"It calls, in order and each listed once:\n{chain.outline()}" if chain.callees else ""
    )
    left, blocks, spans = budget.tokens - budget.count(outline), list[str](), list[Span]()
    functions = (link for link in chain if link.found.definition.is_function or not link.depth)
    for link in sorted(functions, key=lambda each: each.depth):
        code = code_of(link.found)
        size = budget.count(render(code))
        if not blocks and size > left:
            rows = link.found.span.text.split("\n")
            count = budget.at_most(max(left, _LEAST_FOR_A_BODY)).fitting(rows)
            first = code[0].line
            code = [Span.of(link.found.path, link.found.lines, first, first + count - 1)]
        if not blocks or size <= left:
            blocks.append(render(code))
            spans += code
            left -= budget.count(blocks[-1])
    spans += [link.found.head for link in chain]
    return Observation("\n\n".join(filter(None, [*blocks, outline])), tuple(spans))


def callees_of(names: Names, caller: Defined, line: int | None = None) -> list[Defined]:
    """Those that the workspace defines, in the order in which they run. Of one line, or all."""
    if not caller.definition.is_function:
        made_by = (f"{caller.title}.{name}" for name in CONSTRUCTORS)
        constructors = [
            d for name in made_by for d in names.in_file(caller.path) if d.title == name
        ]
        return [callee for each in constructors for callee in callees_of(names, each)]
    listed = caller.definition.parameters
    given = set(re.findall(r"[(,]\s*(\w+)", (listed.text or b"").decode())) if listed else set()
    found = (
        names.meant(name, receiver, caller.path, row)
        for receiver, name, row in calls_in(caller.definition.node)
        if (receiver or name not in given) and line in (None, row)
    )
    return [each for each in dict.fromkeys(found) if each and each != caller]


def calls_in(root: Node) -> list[tuple[str, str, int]]:
    """The receiver, name and line of each. Making an exception to raise it is no step."""
    found, pending = [], [root]
    while pending:
        node = pending.pop()
        pending += node.named_children
        arguments = node.child_by_field_name("arguments") if node.type in _CALLS else None
        is_raised = node.parent and node.parent.type in ("raise_statement", "throw_statement")
        if arguments and not is_raised:
            callee = (node.text or b"")[: arguments.start_byte - node.start_byte].decode()
            if match := _CALLEE.search(callee[-200:]):
                row = arguments.start_point.row + 1
                found.append((node.end_byte, (match[1] or "", match[2], row)))
    return [call for _, call in sorted(found)]


def code_of(found: Defined) -> list[Span]:
    """Without the later paragraphs of a docstring, which are long and say what the code does."""
    whole, docstring = found.span, _docstring(found)
    if docstring is None:
        return [whole]
    first, last = docstring.start_point.row + 1, docstring.end_point.row + 1
    end = next((n for n in range(first, last) if not found.lines[n].strip()), last)
    if last - end < 2:
        return [whole]
    return [
        Span.of(found.path, found.lines, whole.line, end),
        Span.of(found.path, found.lines, last, whole.end_line),
    ]


def _docstring(found: Defined) -> Node | None:
    body = found.definition.body
    first = body.named_child(0) if body and body.named_child_count else None
    is_text = first and first.type == "expression_statement" and first.children[0].type == "string"
    return first if is_text else None


def _purpose(found: Defined) -> str:
    """The first sentence of its docstring, or of the comment above it."""
    if docstring := _docstring(found):
        text = (docstring.text or b"").decode().lstrip("rRuU").strip("\"' \n")
    else:
        rows: list[str] = []
        for line in reversed(found.lines[: found.definition.line - 1][-60:]):
            if not (comment := _COMMENT.fullmatch(line)) and (rows or line.strip()):
                break
            rows.insert(0, comment[1] if comment else "")
        text = "\n".join(rows).strip()
    sentence = re.split(r"(?<=\.)\s|\n\s*\n|^\s*[@:]\w", text, maxsplit=1, flags=re.MULTILINE)[0]
    return textwrap.shorten(sentence, 110, placeholder="…")
