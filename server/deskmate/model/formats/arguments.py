"""The forms that a call's arguments take. Each has a grammar, a parser and a way to write it."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from deskmate.model.formats.atoms import KEY, loosely

Schema = dict[str, Any]
Arguments = dict[str, Any]

_DECODER = json.JSONDecoder()
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array"}


class Rules:
    """A grammar in llguidance's Lark dialect, as it is being written."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, str], str] = {}

    def add(self, body: str, attribute: str = "") -> str:
        return self._names.setdefault((body, attribute), f"r{len(self._names)}")

    def text_until(self, end: str) -> str:
        return self.add(f"/(?s:.*)/ {literal(end)}", "[lazy]")

    def grammar(self, start: str) -> str:
        rules = [f"{name}{mark}: {body}" for (body, mark), name in self._names.items()]
        return "\n".join([f"start: {start}", *rules])


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text else ""


@dataclass(frozen=True)
class JsonArguments:
    is_spaced_as_usual: bool = True
    """Fixed white space leaves the model no choice between keys, so those need no sampling."""
    sorts_keys: bool = False

    def rule(self, schema: Schema, rules: Rules) -> str:
        if self.sorts_keys:
            schema = schema | {"properties": dict(sorted(schema.get("properties", {}).items()))}
        return rules.add(_json_rule(schema, self.is_spaced_as_usual))

    def parse(self, text: str, schema: Schema) -> Arguments:
        arguments = _DECODER.raw_decode(text.lstrip())[0]
        if not isinstance(arguments, dict):
            raise ValueError("The arguments are no object.")
        return arguments

    def spell(self, arguments: Arguments) -> str:
        return json.dumps(arguments, ensure_ascii=False)

    def replayed(self, arguments: Arguments) -> Arguments:
        return arguments


@dataclass(frozen=True)
class TaggedArguments:
    """Each value stands between markers. Text is not quoted, and any other value is JSON."""

    frames: dict[str, tuple[str, str]]
    """What comes before and after a value of each JSON type. `KEY` stands for its key."""
    between: str
    end: str
    sorts_keys: bool

    def rule(self, schema: Schema, rules: Rules) -> str:
        def pair(key: str, value: Schema, lead: str) -> str:
            kind = _type_of(value)
            before, after = self._frame(key, kind)
            if kind != "string":
                middle = rules.add(_json_rule({**value, "$defs": schema.get("$defs", {})}))
                return f"{literal(lead + before)} {middle} {literal(after)}"
            options = " | ".join(literal(f"{option}{after}") for option in value.get("enum", ()))
            return f"{literal(lead + before)} ({options or rules.text_until(after)})"

        return _pairs(schema, rules, pair, self.between, self.end, self.sorts_keys)

    def parse(self, text: str, schema: Schema) -> Arguments:
        arguments, openings, at = {}, {}, 0
        for key, value in schema.get("properties", {}).items():
            before, after = self._frame(key, kind := _type_of(value))
            opening = rf"\s*(?:{loosely(self.between)}\s*)?{re.escape(before.lstrip())}"
            openings[re.compile(opening)] = key, kind, after
        while found := next(filter(None, (each.match(text, at) for each in openings)), None):
            key, kind, after = openings[found.re]
            if kind == "string":
                at = text.index(after, found.end())
                arguments[key] = text[found.end() : at]
            else:
                arguments[key], at = _DECODER.raw_decode(text, found.end())
            at += len(after)
        if not text[at:].lstrip().startswith(self.end.strip()):
            raise ValueError("The arguments do not end.")
        return arguments

    def spell(self, arguments: Arguments) -> str:
        pairs = [
            as_text(value).join(self._frame(key, _TYPES.get(type(value), "object")))
            for key, value in arguments.items()
        ]
        return self.between.join(pairs) + self.end

    def replayed(self, arguments: Arguments) -> Arguments:
        """Left to itself, a template may write a list or a truth value as Python does."""
        return {
            key: as_text(value)
            if self.frames[_TYPES.get(type(value), "object")] == self.frames["string"]
            else value
            for key, value in arguments.items()
        }

    def _frame(self, key: str, kind: str) -> tuple[str, str]:
        before, after = self.frames[kind]
        return before.replace(KEY, key), after.replace(KEY, key)


@dataclass(frozen=True)
class QuotedArguments:
    """JSON with bare keys, in which text stands unescaped between two of a marker."""

    quote: str
    sorts_keys: bool

    def rule(self, schema: Schema, rules: Rules) -> str:
        definitions = schema.get("$defs", {})

        def value_rule(value: Schema, depth: int) -> str:
            value = definitions.get(value.get("$ref", "").rpartition("/")[2], value)
            value = next((v for v in value.get("anyOf", ()) if v.get("type") != "null"), value)
            kind = _type_of(value)
            if kind == "string":
                options = " | ".join(literal(f"{v}{self.quote}") for v in value.get("enum", ()))
                return f"{literal(self.quote)} ({options or rules.text_until(self.quote)})"
            if kind == "array" and value.get("items") and depth:
                item = rules.add(value_rule(value["items"], depth - 1))
                return f'"[" ({item} ("," {item})*)? "]"'
            if kind == "object" and "properties" in value and depth:

                def pair(key: str, inner: Schema, lead: str) -> str:
                    return f"{literal(f'{lead}{key}:')} {value_rule(inner, depth - 1)}"

                return '"{" ' + _pairs(value, rules, pair, ",", "}", self.sorts_keys)
            return rules.add(_json_rule({**value, "$defs": definitions}))

        return value_rule({"properties": {}, **schema}, depth=5)

    def parse(self, text: str, schema: Schema) -> Arguments:
        quote = re.escape(self.quote)
        token = rf'(?s){quote}(.*?){quote}|"(?:[^"\\]|\\.)*"|(?<=[{{,])\s*([^\s"{{}}\[\],:<]+):'

        def as_json(found: re.Match[str]) -> str:
            if found[2]:
                return f"{json.dumps(found[2])}:"
            return found[0] if found[1] is None else json.dumps(found[1])

        return JsonArguments().parse(re.sub(token, as_json, text), schema)

    def spell(self, arguments: Any) -> str:
        if isinstance(arguments, dict):
            return "{" + ",".join(f"{k}:{self.spell(v)}" for k, v in arguments.items()) + "}"
        if isinstance(arguments, list):
            return f"[{','.join(map(self.spell, arguments))}]"
        is_text = isinstance(arguments, str)
        return f"{self.quote}{arguments}{self.quote}" if is_text else json.dumps(arguments)

    def replayed(self, arguments: Arguments) -> Arguments:
        return arguments


ArgumentForm = JsonArguments | TaggedArguments | QuotedArguments


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _pairs(
    schema: Schema,
    rules: Rules,
    pair: Callable[[str, Schema, str], str],
    between: str,
    end: str,
    sorts_keys: bool,
) -> str:
    """A rule for an object's members in their order, with the optional ones left out at will."""
    properties = schema.get("properties", {})
    keys = sorted(properties, key=str.lower) if sorts_keys else list(properties)
    as_first = as_later = literal(end)
    for key in reversed(keys):
        first, later = (f"{pair(key, properties[key], lead)} {as_later}" for lead in ("", between))
        if key not in schema.get("required", ()):
            first, later = f"{first} | {as_first}", f"{later} | {as_later}"
        as_first, as_later = rules.add(first), rules.add(later)
    return as_first


def _json_rule(schema: Schema, is_spaced_as_usual: bool = True) -> str:
    usual = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
    style = usual if is_spaced_as_usual else {"whitespace_pattern": r"[ \n]{1,20}"}
    options = {**style, "lenient": True, "json_allow_general_unicode_escapes": True}
    return f"%json {json.dumps({**schema, 'x-guidance': options})}"


def _type_of(schema: Schema) -> str:
    """Text, if the value may be text."""
    kinds = [kind for each in schema.get("anyOf", [schema]) for kind in _kinds(each)]
    known = [kind for kind in kinds if kind in _TYPES.values()]
    return "string" if "string" in kinds else next(iter(known), "object")


def _kinds(schema: Schema) -> list[str]:
    kind = schema.get("type") or [_TYPES.get(type(v), "object") for v in schema.get("enum", ())]
    return [kind] if isinstance(kind, str) else kind
