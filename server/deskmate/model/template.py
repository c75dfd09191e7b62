"""Renders messages with a GGUF's own chat template."""

import json
import re
from collections.abc import Sequence
from datetime import date
from importlib import resources
from typing import Any, NoReturn

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment
from langchain_core.messages import AIMessage, BaseMessage

from deskmate.engine.messages import ESCAPE, ChatFormat
from deskmate.errors import DeskmateError
from deskmate.model.call_formats import GENERIC, JsonCalls, format_for
from deskmate.model.chat import ToolSchema

_ROLES = {"system": "system", "human": "user", "ai": "assistant", "tool": "tool"}
_PROBE = "deskmate_probe"
Entry = dict[str, Any]


class ChatTemplate:
    def __init__(self, chat: ChatFormat) -> None:
        if not chat.template:
            raise DeskmateError("This model has no chat template. Choose an instruct model.")
        self._chat = chat
        self.calls = format_for(chat.template)
        self._markers = re.compile(f"(?=({'|'.join(map(re.escape, chat.markers)) or '(?!)'})).")
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = _to_json
        environment.globals.update(raise_exception=_refuse, strftime_now=date.today().strftime)
        # These tags only mark what training takes its loss from.
        source = re.sub(r"(\{%-?\s*)(end)?generation\b", _as_if_block, chat.template)
        try:
            self._template = environment.from_string(source)
        except jinja2.TemplateError as error:
            raise DeskmateError(f"This model's chat template is broken: {error}.") from None
        asked = {"role": "user", "content": "?"}
        self._has_system_role = self._keeps([{"role": "system", "content": _PROBE}, asked])
        called = {"role": "assistant", "content": "", "tool_calls": [_call_entry(_PROBE, {})]}
        # SmolLM3's template teaches a format, and leaves it to the caller to write calls in it.
        self._renders_calls = self.calls.in_template and self._keeps([asked, called])

    def render(
        self, messages: Sequence[BaseMessage], tools: Sequence[ToolSchema], reply_start: str = ""
    ) -> str:
        """A prompt in which only the template's own markers are unescaped."""
        entries = [self._entry(message) for message in messages]
        system = [entry["content"] for entry in entries if entry["role"] == "system"]
        turns = [entry for entry in entries if entry["role"] != "system"]
        if tools and not self.calls.in_template:
            system.append(self.escape(_describe_tools(tools)))
        if system:
            role = "system" if self._has_system_role else "user"
            turns.insert(0, {"role": role, "content": "\n\n".join(system)})
        try:
            prompt = self._render(
                _merge_neighbours(turns),
                self.escape(list(tools)) if tools and self.calls.in_template else None,
            )
        except (jinja2.TemplateError, TypeError) as error:
            raise DeskmateError(f"The model's chat template refused the chat: {error}.") from None
        if prompt.rstrip().endswith("<think>"):
            # Some templates open a thinking block whatever they are told.
            prompt = prompt.rstrip() + "\n\n</think>\n\n"
        return prompt + str(self.escape(reply_start))

    def _entry(self, message: BaseMessage) -> Entry:
        role = _ROLES.get(message.type, "assistant" if isinstance(message, AIMessage) else "user")
        entry: Entry = {"role": role, "content": self.escape(str(message.text))}
        made = message.tool_calls if isinstance(message, AIMessage) else []
        calls = [(self.escape(call["name"]), self.escape(call["args"])) for call in made]
        if calls and self._renders_calls:
            entry["tool_calls"] = [_call_entry(*call) for call in calls]
        elif calls:
            spelling = self.calls if isinstance(self.calls, JsonCalls) else GENERIC
            parts = [entry["content"], *(spelling.spell(*call) for call in calls)]
            entry["content"] = spelling.between.join(filter(None, parts))
        elif role == "tool" and not self.calls.in_template:
            entry = {"role": "user", "content": f"Tool result:\n{entry['content']}"}
        return entry

    def escape(self, value: Any) -> Any:
        """Makes the markers in a text, or in every text of a JSON value, ordinary text."""
        if isinstance(value, str):
            return self._markers.sub(rf"\g<0>{ESCAPE}", value.replace(ESCAPE, "\ufffd"))
        if isinstance(value, dict):
            return {self.escape(key): self.escape(item) for key, item in value.items()}
        return [self.escape(item) for item in value] if isinstance(value, list) else value

    def _render(self, entries: list[Entry], tools: list[ToolSchema] | None) -> str:
        return self._template.render(
            messages=entries,
            add_generation_prompt=True,
            enable_thinking=False,
            bos_token=self._chat.bos,
            eos_token=self._chat.eos,
            **({"tools": tools} if tools else {}),
        )

    def _keeps(self, entries: list[Entry]) -> bool:
        try:
            return _PROBE in self._render(entries, None)
        except (jinja2.TemplateError, TypeError):
            return False


def _call_entry(name: str, arguments: dict[str, Any]) -> Entry:
    return {"type": "function", "function": {"name": name, "arguments": arguments}}


def _merge_neighbours(entries: list[Entry]) -> list[Entry]:
    """Many templates insist that the user and the assistant take turns."""
    merged: list[Entry] = []
    for entry in entries:
        if merged and merged[-1]["role"] == entry["role"] != "tool":
            entry = {**entry, "content": f"{merged.pop()['content']}\n\n{entry['content']}"}
        merged.append(entry)
    return merged


def _describe_tools(tools: Sequence[ToolSchema]) -> str:
    lines = []
    for function in (tool["function"] for tool in tools):
        schema = function.get("parameters", {})
        names = schema.get("properties", {})
        shown = ", ".join(n if n in schema.get("required", ()) else f"{n}?" for n in names)
        lines.append(f"- {function['name']}({shown}): {function.get('description', '')}")
    text = resources.files(__package__).joinpath("generic_tools.md").read_text("utf-8")
    return text.strip().replace("{tools}", "\n".join(lines))


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter escapes HTML, which no model was trained on."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _as_if_block(tag: re.Match[str]) -> str:
    return tag[1] + ("endif" if tag[2] else "if true")
