"""Works out a call's new arguments without a model, in Python, JavaScript and TypeScript."""

import re
from typing import NamedTuple

from tree_sitter import Node

from deskmate_tools.syntax import Definition, text_of

_SCRIPT = "true|false|null|undefined"
_CONSTANTS = {
    "python": "True|False|None",
    "javascript": _SCRIPT,
    "typescript": _SCRIPT,
    "tsx": _SCRIPT,
}
_LITERAL = r""""[^"\n]*"|'[^'\n]*'|-?\d+(?:\.\d+)?"""
_UNCOUNTABLE = ("list_splat", "dictionary_splat", "spread_element", "comment")


class Wish(NamedTuple):
    """What the user asks of the callers."""

    may_remove: bool = False
    """A parameter is meant to go."""
    value: str = ""
    keyword: str = ""


class _Parameter(NamedTuple):
    annotation: str
    is_optional: bool


def rearranged(
    language: str, arguments: Node, old: Definition, new: Definition, wish: Wish
) -> str | None:
    """For parameters that were moved, removed or added. None where it takes judgement."""
    before, after, given = _parameters(old), _parameters(new), arguments.named_children
    if language not in _CONSTANTS or before is None or after is None:
        return None
    if not (_is_plain_change(before, after, wish) and _is_plain_call(arguments, old)):
        return None
    positional = [text_of(each) for each in given if each.type != "keyword_argument"]
    keywords = {text_of(k.children[0]): text_of(k) for k in given if k.type == "keyword_argument"}
    added = [name for name in after if name not in before]
    stated = _stated(wish, added, _CONSTANTS[language])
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
    before: dict[str, _Parameter], after: dict[str, _Parameter], wish: Wish
) -> bool:
    """A parameter that goes unasked, or as another comes, may live on in another form."""
    if any(after[n].annotation != p.annotation for n, p in before.items() if n in after):
        return False
    return before.keys() <= after.keys() or (wish.may_remove and after.keys() <= before.keys())


def _is_plain_call(arguments: Node, old: Definition) -> bool:
    """`Base.method(self, …)` has one argument more, and `*more` any number."""
    callee = arguments.parent and arguments.parent.child_by_field_name("function")
    return (
        callee is not None
        and not (has_receiver(old) and re.search(r"\b_*[A-Z]\w*\.\w+$", text_of(callee)))
        and "argument" in arguments.type
        and not any(each.type in _UNCOUNTABLE for each in arguments.named_children)
    )


def _stated(wish: Wish, added: list[str], constants: str) -> dict[str, str] | None:
    """The value that callers are to pass. None if that is no plain literal."""
    if not wish.value:
        return {}
    fits = len(added) == 1 and wish.keyword in ("", *added)
    return (
        {added[0]: wish.value}
        if fits and re.fullmatch(f"{_LITERAL}|{constants}", wish.value)
        else None
    )


def breaks_calls(old: Definition, new: Definition) -> bool:
    """False where only optional parameters were added at the end, and where that is unknown."""
    before, after = _parameters(old), _parameters(new)
    if before is None or after is None:
        return False
    kept, added = list(after)[: len(before)], list(after.values())[len(before) :]
    return kept != list(before) or not all(parameter.is_optional for parameter in added)


def _parameters(definition: Definition) -> dict[str, _Parameter] | None:
    """Those that a caller gives. None if one is no plain name."""
    if (listed := definition.parameters) is None:
        return None
    nodes = [listed] if listed.type == "identifier" else listed.named_children
    found = {}
    for node in nodes[has_receiver(definition) :]:
        name, field = (node.children or [node])[0], node.child_by_field_name
        if name.type != "identifier":
            return None
        is_optional = bool(field("value") or field("right")) or node.type == "optional_parameter"
        found[text_of(name)] = _Parameter(text_of(field("type")), is_optional)
    return found


def has_receiver(definition: Definition) -> bool:
    """Whether it is a Python method, whose first parameter the caller leaves out."""
    node = definition.node
    if node.parent and node.parent.type == "decorated_definition":
        node = node.parent
    owner = node.parent and node.parent.parent
    is_static = any(text_of(child) == "@staticmethod" for child in node.children)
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
