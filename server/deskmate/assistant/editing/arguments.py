"""Works out a call's new arguments without a model, in Python, JavaScript and TypeScript."""

import re

from tree_sitter import Node

from deskmate_tools.syntax import Definition

_LANGUAGES = ("python", "javascript", "typescript", "tsx")
_PARAMETER = re.compile(r"([\w$]+)\s*(?:(\?)?\s*:(?:[^=]|=>)*)?(=(?!>).*)?", re.DOTALL)
_LITERAL = r""""[^"\n]*"|'[^'\n]*'|-?\d+(?:\.\d+)?|True|False|None|true|false|null|undefined"""
_RECEIVERS = ("self", "cls", "this")
_UNCOUNTABLE = ("list_splat", "dictionary_splat", "spread_element", "comment")


def rearranged(
    language: str, arguments: Node, old: Definition, new: Definition, request: str
) -> str | None:
    """For parameters that were moved, removed or added. None where it takes judgement."""
    before, after, given = _parameters(old), _parameters(new), arguments.named_children
    if language not in _LANGUAGES or before is None or after is None:
        return None
    if "argument" not in arguments.type or any(each.type in _UNCOUNTABLE for each in given):
        return None
    added = [name for name in after if name not in before]
    positional = [_text(each) for each in given if each.type != "keyword_argument"]
    if (added and before.keys() - after.keys()) or len(positional) > len(before):
        return None
    if old.owner and positional and positional[0] in _RECEIVERS:  # as in Base.method(self, …)
        return None
    values = dict(zip(before, positional, strict=False))
    keywords = {_text(k.children[0]): _text(k) for k in given if k.type == "keyword_argument"}
    for name in added:
        named = f"(?:{re.escape(name)} ?= ?)" + "?" * (len(added) == 1)
        if stated := re.search(rf"\bpass(?:ing)? `?{named}({_LITERAL})`?\.?$", request):
            values[name] = stated[1]
        elif not after[name] or re.search(r"\bpass", request):
            return None
    written: list[str] = []
    for index, name in enumerate(after):
        is_in_place = len(written) == index and not (language == "python" and name in added)
        if name in values and is_in_place:
            written.append(values.pop(name))
    by_name = [f"{name}={values[name]}" for name in after if name in values]
    if by_name and language != "python":
        return None
    kept = [text for name, text in keywords.items() if name in after]
    return _laid_out(arguments, [*written, *kept, *by_name])


def _parameters(definition: Definition) -> dict[str, bool] | None:
    """Whether each may be left out. None if one is no plain name."""
    nodes = definition.parameters.named_children if definition.parameters else []
    matches = [_PARAMETER.fullmatch(_text(node)) for node in nodes]
    found = {match[1]: bool(match[2] or match[3]) for match in matches if match}
    if definition.owner and (first := next(iter(found), "")) in _RECEIVERS:
        del found[first]
    return found if all(matches) else None


def _laid_out(arguments: Node, texts: list[str]) -> str:
    """On one line or a line each, as the old ones were."""
    given, whole = arguments.named_children, arguments.text or b""
    if not (given and texts):
        return f"({', '.join(texts)})"
    opening = whole[: given[0].start_byte - arguments.start_byte].decode()
    closing = whole[given[-1].end_byte - arguments.start_byte :].decode()
    has_a_line_each = "\n" in opening and len({a.start_point.row for a in given}) == len(given)
    return opening + ("," + opening[1:] if has_a_line_each else ", ").join(texts) + closing


def _text(node: Node) -> str:
    return (node.text or b"").decode()
