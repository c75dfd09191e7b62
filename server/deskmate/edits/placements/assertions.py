"""Finds two assertions in new tests that cannot both hold."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from deskmate_tools.syntax import language_of, parse, text_of, walk

_FORMS = tuple(
    re.compile(form, re.DOTALL)
    for form in (
        r"assert (?P<what>.+) (?:==|is) (?P<value>.+)",
        r"expect\((?P<what>.+)\)\.to(?:\.deep)?\.?(?:[bB]e|[eE]qual|StrictEqual)\((?P<value>.+)\);?",
    )
)
_EQUALS = re.compile(r"(self\.assert|assert\.|t\.)(\w*[eE]quals?|[iI]s)")
_LITERAL = re.compile(r"""-?[\d.]+|"[^"]*"|'[^']*'|[Tt]rue|[Ff]alse|None|null|undefined""")
_VARIES = re.compile(r"\b(next|pop|read|shift|now|random)\w*\(|\b(?!self\.|assert\.|t\.)\w+\.\w+\(")


def contradiction(path: str, lines: list[str]) -> str | None:
    """An expression that is expected to be two values, with no statement in between."""
    for block in walk(parse(language_of(path) or "", lines).root_node):
        expected: dict[str, str] = {}
        for statement in block.named_children if block.type.endswith("block") else ():
            claims = list(_claims(statement))
            text = text_of(statement)
            if _VARIES.search(text) or not (
                claims or text.startswith(("assert", "expect", "#", "//"))
            ):
                expected.clear()
            for what, value in claims:
                if not _VARIES.search(what) and expected.setdefault(what, value) != value:
                    return f"it expects `{what}` to be both {expected[what]} and {value}"
    return None


def _claims(statement: Node) -> Iterator[tuple[str, str]]:
    text, call = text_of(statement), statement.named_child(0) if statement.children else None
    pairs = [(m["what"], m["value"]) for m in (form.fullmatch(text) for form in _FORMS) if m]
    arguments = call.child_by_field_name("arguments") if call else None
    if call and arguments and _EQUALS.fullmatch(text_of(call.children[0])):
        given = [text_of(each) for each in arguments.named_children]
        pairs = [(given[0], given[1]), (given[1], given[0])] if given[1:] else []
    for what, value in pairs:
        if not _LITERAL.sub("", value).strip("[]{}(),: "):
            yield what.replace("'", '"'), re.sub(r"(?<=\d)\.0\b", "", value.replace("'", '"'))
