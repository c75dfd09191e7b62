"""The ways in which models spell a tool call: a grammar that forces each, and its parser.

Every format opens with `<tool_call>`, and its grammar covers what follows.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from deskmate.model.chat import ToolSchema

OPEN, CLOSE = "<tool_call>", "</tool_call>"
TRIGGER = rf"""(?<![`'"]){OPEN}"""
"""In quotes, the tag is being talked about."""

Call = tuple[str, dict[str, Any]]

# Fixed whitespace leaves the model no choice between keys, so those tokens need no sampling.
_JSON_STYLE = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class CallFormat(Protocol):
    @property
    def in_template(self) -> bool:
        """Whether the model's own template describes the tools and renders their calls."""

    def grammar(self, tools: Sequence[ToolSchema]) -> str: ...

    def parse(self, body: str, tools: Sequence[ToolSchema]) -> Call:
        """Raises ValueError for text that the grammar did not make, or did not finish."""


def format_for(template: str) -> CallFormat:
    if OPEN in template and "<parameter=" in template:
        return XmlCalls()
    if OPEN in template and '"arguments' in template.replace("\\", "") and "tools" in template:
        return JsonCalls("\n", "", in_template=True, between="\n")
    return GENERIC


@dataclass(frozen=True)
class JsonCalls:
    before: str
    after: str
    in_template: bool
    between: str = ""
    """What parts a call from the text before it, and from its closing tag."""

    def grammar(self, tools: Sequence[ToolSchema]) -> str:
        choices = [
            f"""{json.dumps(f'{self.before}{{"name": {json.dumps(name)}, "arguments": ')} """
            f"""{_json_rule(schema)} {json.dumps("}" + self.after)}"""
            for name, schema in _schemas(tools).items()
        ]
        return "start: " + "\n | ".join(choices)

    def parse(self, body: str, tools: Sequence[ToolSchema]) -> Call:
        match json.loads(body):
            case {"name": str(name), "arguments": dict(arguments)} | [
                {"name": str(name), "arguments": dict(arguments)}
            ]:
                return name, arguments
        raise ValueError("not a tool call")

    def spell(self, name: str, arguments: dict[str, Any]) -> str:
        call = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
        return f"{OPEN}{self.before}{call}{self.after}{self.between}{CLOSE}"


GENERIC = JsonCalls("[", "]", in_template=False)
"""What SmolLM2 was trained on, and what any model without a format of its own is taught."""


class XmlCalls:
    """Qwen3-Coder's and Qwen3.5's format, in which strings are not quoted."""

    in_template = True
    _END = "\n</parameter>\n"

    def grammar(self, tools: Sequence[ToolSchema]) -> str:
        choices = []
        for name, schema in _schemas(tools).items():
            parts = [json.dumps(f"\n<function={name}>\n")]
            for key, value in schema.get("properties", {}).items():
                rule = self._value_rule(value, schema.get("$defs", {}))
                optional = "" if key in schema.get("required", ()) else "?"
                opening = json.dumps(f"<parameter={key}>\n")
                parts.append(f"({opening} {rule}){optional}")
            choices.append(" ".join([*parts, '"</function>"']))
        text = f"text[lazy]: /(.|\\n)*/ {json.dumps(self._END)}"
        return "start: " + "\n | ".join(choices) + f"\n{text}"

    def _value_rule(self, schema: dict[str, Any], definitions: dict[str, Any]) -> str:
        end = json.dumps(self._END)
        if not _is_text(schema):
            return f"{_json_rule({**schema, '$defs': definitions})} {end}"
        if "enum" in schema:
            return f"({' | '.join(json.dumps(value) for value in schema['enum'])}) {end}"
        return "text"

    def parse(self, body: str, tools: Sequence[ToolSchema]) -> Call:
        call = re.fullmatch(r"\s*<function=(.+?)>\n(.*)</function>\s*", body, re.DOTALL)
        if not call:
            raise ValueError("not a tool call")
        properties = _schemas(tools).get(call[1], {}).get("properties", {})
        pairs = re.findall(f"<parameter=(.+?)>\n(.*?){self._END}", call[2], re.DOTALL)
        return call[1], {
            key: value if _is_text(properties.get(key, {})) else json.loads(value)
            for key, value in pairs
        }


def _schemas(tools: Sequence[ToolSchema]) -> dict[str, dict[str, Any]]:
    return {
        tool["function"]["name"]: {
            "type": "object",
            "additionalProperties": False,
            **tool["function"].get("parameters", {}),
        }
        for tool in tools
    }


def _json_rule(schema: dict[str, Any]) -> str:
    return f"%json {json.dumps({**schema, 'x-guidance': {**_JSON_STYLE, 'lenient': True}})}"


def _is_text(schema: dict[str, Any]) -> bool:
    return any(option.get("type") == "string" for option in schema.get("anyOf", [schema]))
