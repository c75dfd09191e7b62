"""Keeps a model's reasoning and tool-call markup out of the text that a user sees."""

from collections.abc import Sequence

import regex

from deskmate.model.call_formats import OPEN, TRIGGER

_THINK, _THOUGHT = "<think>", "</think>"


class ReplyFilter:
    """Holds back only what may yet turn out to be markup."""

    def __init__(self, tool_names: Sequence[str]) -> None:
        names = "|".join(map(regex.escape, tool_names))
        name = rf"""["'](name|tool|function)["']\s*:\s*["']({names})["']"""
        as_json = rf"""(```\w*\s*)?(\[\s*)?\{{\s*{name}\s*,\s*["'](arg|param|input)"""
        as_tag = r"(?<![`'\"])(</tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\])"
        self._call = regex.compile(rf"\s*({TRIGGER}|{as_tag}|{as_json})" if names else "(?!)")
        self._text = ""
        self._shown = 0
        self._started = False
        self._call_at: int | None = None

    def feed(self, text: str) -> str:
        self._text += text
        if self._call_at is not None or not (self._started or self._skip_reasoning()):
            return ""
        match = self._call.search(self._text, self._shown, partial=True)
        if match and not match.partial:
            self._call_at = match.start()
        return self._show(match.start() if match else len(self._text))

    def flush(self) -> str:
        unclosed = not self._started and self._text.lstrip().startswith(_THINK)
        return "" if unclosed or self._call_at is not None else self._show(len(self._text))

    @property
    def markup(self) -> str:
        """The reply from the start of its first tool call."""
        return "" if self._call_at is None else self._text[self._call_at :].strip()

    @property
    def call_text(self) -> str:
        """SmolLM3 often leaves out the tag. After other text, bare JSON may be an example."""
        is_meant = self._call_at == 0 or self.markup.startswith(OPEN)
        return self.markup.removeprefix(OPEN) if is_meant else ""

    def _skip_reasoning(self) -> bool:
        """Whether the reply proper has begun."""
        text = self._text.lstrip()
        if text.startswith(_THINK) and _THOUGHT in text:
            self._text = text.partition(_THOUGHT)[2]
            text = self._text.lstrip()
        if text.startswith(_THINK) or _THINK.startswith(text):
            return False
        self._text, self._started = self._text.lstrip("\r\n"), True
        return True

    def _show(self, end: int) -> str:
        start, self._shown = self._shown, end
        return self._text[start:end]
