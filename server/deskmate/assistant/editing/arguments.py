"""Works out a call's new arguments without a model, in Python, JavaScript and TypeScript."""

import re
from typing import NamedTuple

from tree_sitter import Node

from deskmate.assistant.routing import WORDS_FOR_CALLERS
from deskmate_tools.syntax import Definition

_SCRIPT = "true|false|null|undefined"
_CONSTANTS = {
    "python": "True|False|None",
    "javascript": _SCRIPT,
    "typescript": _SCRIPT,
    "tsx": _SCRIPT,
}
_LITERAL = r""""[^"\n]*"|'[^'\n]*'|-?\d+(?:\.\d+)?"""
_CALLERS = rf"\b(?:{WORDS_FOR_CALLERS})"
_UNCOUNTABLE = ("list_splat", "dictionary_splat", "spread_element", "comment")


class _Parameter(NamedTuple):
    annotation: str
    is_optional: bool


def rearranged(
    language: str, arguments: Node, old: Definition, new: Definition, request: str
) -> str | None:
    """For parameters that were moved, removed or added. None where it takes judgement."""
    before, after, given = _parameters(old), _parameters(new), arguments.named_children
    if language not in _CONSTANTS or before is None or after is None:
        return None
    if not (_is_plain_change(before, after, request) and _is_plain_call(arguments, old)):
        return None
    positional = [_text(each) for each in given if each.type != "keyword_argument"]
    keywords = {_text(k.children[0]): _text(k) for k in given if k.type == "keyword_argument"}
    added = [name for name in after if name not in before]
    stated = _stated(request, added, _CONSTANTS[language])
    if stated is None or len(positional) > len(before):
        return None
    values = dict(zip(before, positional, strict=False)) | stated
    if not all(p.is_optional or name in values | keywords for name, p in after.items()):
        return None
    written: list[str] = []
    for name in after:
        if name not in values or (language == "python" and name in added):
            break
        written.append(values.pop(name))
    by_name = [f"{name}={values[name]}" for name in after if name in values]
    if by_name and language != "python":
        return None
    kept = [text for name, text in keywords.items() if name in after]
    return _laid_out(arguments, [*written, *kept, *by_name])


def _is_plain_change(
    before: dict[str, _Parameter], after: dict[str, _Parameter], request: str
) -> bool:
    """A parameter that goes unasked, or as another comes, may live on in another form."""
    if any(after[n].annotation != p.annotation for n, p in before.items() if n in after):
        return False
    asks_to_remove = re.search(r"\b(remove|drop|delete)\b", request, re.IGNORECASE)
    return before.keys() <= after.keys() or bool(asks_to_remove and after.keys() <= before.keys())


def _is_plain_call(arguments: Node, old: Definition) -> bool:
    """`Base.method(self, …)` has one argument more, and `*more` any number."""
    callee = arguments.parent and arguments.parent.child_by_field_name("function")
    return (
        callee is not None
        and not (_has_receiver(old) and re.search(r"\b_*[A-Z]\w*\.\w+$", _text(callee)))
        and "argument" in arguments.type
        and not any(each.type in _UNCOUNTABLE for each in arguments.named_children)
    )


def _stated(request: str, added: list[str], constants: str) -> dict[str, str] | None:
    """The value that callers are to pass. None if more is asked of them than that."""
    wish = re.split(_CALLERS, request, maxsplit=1, flags=re.IGNORECASE)[1:]
    if not (words := "".join(wish).strip(" .")):
        return {}
    value = rf"(?:to pass|to use|with|passing) `?(?:(\w+) ?= ?)?({_LITERAL}|{constants})`?"
    match = re.fullmatch(value, words)
    return (
        {added[0]: match[2]} if match and len(added) == 1 and match[1] in (None, *added) else None
    )


def _parameters(definition: Definition) -> dict[str, _Parameter] | None:
    """Those that a caller gives. None if one is no plain name."""
    if (listed := definition.parameters) is None:
        return None
    nodes = [listed] if listed.type == "identifier" else listed.named_children
    found = {}
    for node in nodes[_has_receiver(definition) :]:
        name, field = (node.children or [node])[0], node.child_by_field_name
        if name.type != "identifier":
            return None
        is_optional = bool(field("value") or field("right")) or node.type == "optional_parameter"
        found[_text(name)] = _Parameter(_text(field("type")), is_optional)
    return found


def _has_receiver(definition: Definition) -> bool:
    """Whether it is a Python method, whose first parameter the caller leaves out."""
    node = definition.node
    if node.parent and node.parent.type == "decorated_definition":
        node = node.parent
    owner = node.parent and node.parent.parent
    is_static = any(_text(child) == "@staticmethod" for child in node.children)
    return owner is not None and owner.type == "class_definition" and not is_static


def _laid_out(arguments: Node, texts: list[str]) -> str:
    """On one line or a line each, as the old ones were."""
    given, whole = arguments.named_children, arguments.text or b""
    if not (given and texts):
        return f"({', '.join(texts)})"
    opening = whole[: given[0].start_byte - arguments.start_byte].decode()
    closing = whole[given[-1].end_byte - arguments.start_byte :].decode()
    has_a_line_each = "\n" in opening and len({a.start_point.row for a in given}) == len(given)
    return opening + ("," + opening[1:] if has_a_line_each else ", ").join(texts) + closing


def _text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""
