"""Parts a reply into thoughts, text and a call, so that no markup reaches the user."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from deskmate.model.formats.calls import UNQUOTED
from deskmate.model.formats.speech import Speech

_FOREIGN_CALL = (
    r"</?\|?tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\]"
    r"|(<\|channel\|>\w+ )?to=functions\."
)
_LONE_CLOSING = r"""(?<![ `'"])</think>"""


@dataclass
class Said:
    text: str = ""
    thought: str = ""
    withdraws_text: bool = False
    """The text before this is void. Where it has turned out to be a thought, `thought` has it."""


class ReplyFilter:
    """Holds back only what may yet turn out to be markup."""

    def __init__(self, speeches: Sequence[Speech], tool_names: Sequence[str], trigger: str = ""):
        """With several `speeches`, the prompt is unknown too, and it may have opened a thought."""
        names = "|".join(map(regex.escape, tool_names))
        name = rf"""["'](name|tool|function)["']\s*:\s*["']({names})["']"""
        as_json = rf"""(```\w*\s*)?(\[\s*)?\{{\s*{name}\s*,\s*["'](arg|param|input)"""
        self._own_call = (names and trigger) or "(?!)"
        self._other_call = f"{UNQUOTED}({_FOREIGN_CALL})|{as_json}" if names else "(?!)"
        self._speeches = speeches
        self._speech = speeches[0] if len(speeches) == 1 else None
        self._text, self._shown = "", 0
        self._state = self._at_start
        self.markup = ""
        """The reply from the start of its first tool call."""
        self.is_call_meant = False
        """After other text, a call in another form than the model's own may be an example."""

    def feed(self, text: str) -> Said:
        self._text += text
        said = Said()
        while self._state(said):
            pass
        return said

    def flush(self) -> Said:
        rest = self._text[self._shown :]
        self._start_from(len(self._text))
        return Said(thought=rest) if self._state == self._in_thought else Said(text=rest)

    def _at_start(self, said: Said) -> bool:
        """Each state says whether the next one may have work."""
        text = self._text.lstrip()
        marks = [(mark, speech) for speech in self._speeches for mark in speech.starts()]
        if any(mark.startswith(text) and mark != text for mark, _ in marks) or not text:
            return False
        for mark, speech in marks:
            if text.startswith(mark):
                self._speech, self._text = speech, text.removeprefix(mark)
                self._state = self._in_thought if mark == speech.opening.strip() else self._state
                return True
        self._text, self._state = self._text.lstrip("\r\n"), self._in_text
        return True

    def _in_thought(self, said: Said) -> bool:
        assert self._speech
        found = self._search(regex.escape(self._speech.closing.strip()))
        thought = self._take(found)
        said.thought += thought if self._shown > len(thought) else thought.lstrip()
        if not found or found.partial:
            return False
        self._start_from(found.end())
        self._text, self._state = self._text.lstrip(" "), self._at_start
        return True

    def _in_text(self, said: Said) -> bool:
        ends = "|".join(map(regex.escape, self._speech.ends())) if self._speech else _LONE_CLOSING
        # Apart, since a whole match would win over a partial one that starts before it.
        own, other = self._search(self._own_call), self._search(self._other_call)
        end = self._search(f"{UNQUOTED}(?:{ends or '(?!)'})")
        found = min(filter(None, (own, other, end)), key=lambda each: each.start(), default=None)
        said.text += self._take(found)
        if not found or found.partial:
            return False
        before = self._text[: found.start()]
        if found is not end:
            self.is_call_meant = not before or found is own
            self._start_from(found.start())
            self._state = self._in_call
        elif not self._speech and (before.count("`") % 2 or "<think>" in before):
            said.text += found[0]  # it is code, or is being talked about
            self._shown = found.end()
        else:
            if not self._speech:
                said.text, said.thought, said.withdraws_text = "", before.strip(), True
                self._speech = Speech()
            self._start_from(found.end())
            self._state = self._at_start
        return True

    def _in_call(self, said: Said) -> bool:
        self.markup, self._text = (self.markup + self._text).lstrip(), ""
        return False

    def _search(self, pattern: str) -> regex.Match[str] | None:
        return regex.search(rf"\s*(?:{pattern})", self._text, pos=self._shown, partial=True)

    def _take(self, until: regex.Match[str] | None) -> str:
        start, self._shown = self._shown, until.start() if until else len(self._text)
        return self._text[start : self._shown]

    def _start_from(self, index: int) -> None:
        self._text, self._shown = self._text[index:], 0
