"""Parts a reply into thoughts, text and a call, so that no markup reaches the user."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from deskmate.model.formats.calls import UNQUOTED
from deskmate.model.formats.speech import Speech

_FOREIGN_CALL = (
    r"</?\|?tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\]"
    r"|(<\|channel\|>\w{1,30} )?to=functions\."
)
_LONE_CLOSING = r"(?<![^\w\n.!?:;,)。])</think>"
_GAP = r"\s{0,40}"  # bounded, so that little is ever held back and searched again


@dataclass
class Said:
    text: str = ""
    thought: str = ""
    withdraws_text: bool = False
    """The text before this is void. Where it has turned out to be a thought, `thought` has it."""


class _Earlier:
    """What this part of the reply has held so far. White space waits until text follows it."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.space: list[str] = []
        self._read, self._ticks, self._fences, self._has_opening = 0, 0, 0, False

    def add(self, text: str) -> str:
        """Gives what can be shown now."""
        words = text.rstrip()
        shown = self.take_space() + words if words else ""
        self.space += filter(None, [text[len(words) :]])
        self.parts += [shown] if shown else []
        return shown

    def take_space(self) -> str:
        space, self.space = "".join(self.space), []
        return space

    def quotes_tag(self) -> bool:
        """Whether a closing tag here is code, or is being talked about."""
        new, self._read = "".join(self.parts[self._read :]), len(self.parts)
        self._ticks, self._fences = self._ticks + new.count("`"), self._fences + new.count("```")
        self._has_opening = self._has_opening or "<think>" in new
        starts_line = "".join(self.space[-1:]).endswith("\n")
        return self._has_opening or bool((self._fences if starts_line else self._ticks) % 2)


class ReplyFilter:
    """Holds back only what may yet turn out to be markup."""

    def __init__(self, speeches: Sequence[Speech], tool_names: Sequence[str], trigger: str = ""):
        """With several `speeches`, the prompt is unknown too, and it may have opened a thought."""
        names = "|".join(map(regex.escape, tool_names))
        name = rf"""["'](name|tool|function)["']{_GAP}:{_GAP}["']({names})["']"""
        as_json = rf"(```\w{{0,20}}{_GAP})?(\[{_GAP})?\{{{_GAP}{name}{_GAP},{_GAP}"
        as_json += """["'](arg|param|input)"""
        self._own_call = (names and trigger) or "(?!)"
        self._other_call = f"{UNQUOTED}({_FOREIGN_CALL})|{as_json}" if names else "(?!)"
        self._speeches = speeches
        self._speech = speeches[0] if len(speeches) == 1 else None
        self._text, self._shown = "", 0
        self._earlier = _Earlier()
        self._state = self._at_start
        self._markup: list[str] = []
        self.is_call_meant = False
        """After other text, a call in another form than the model's own may be an example."""

    @property
    def markup(self) -> str:
        """The reply from the start of its first tool call."""
        return "".join(self._markup).lstrip()

    def feed(self, text: str) -> Said:
        said, is_blank = Said(), text.isspace() and self._shown == len(self._text)
        if is_blank and self._state != self._in_call:
            self._earlier.space.append(text)
            self._text, self._shown = text[-1], 1
            return said
        behind = min(self._shown, 1)  # a pattern may look back by one character
        self._text, self._shown = self._text[self._shown - behind :] + text, behind
        while self._state(said):
            pass
        return said

    def flush(self) -> Said:
        rest = self._earlier.take_space() + self._text[self._shown :]
        self._start_from(len(self._text))
        return Said(thought=rest) if self._state == self._in_thought else Said(text=rest)

    def _at_start(self, said: Said) -> bool:
        """Each state says whether the next one may have work."""
        text = self._text[self._shown :].lstrip()
        marks = [(mark, speech) for speech in self._speeches for mark in speech.starts()]
        if not text:
            return bool(self._take(None))
        if any(mark.startswith(text) and mark != text for mark, _ in marks):
            return False
        for mark, speech in marks:
            if text.startswith(mark):
                self._speech, self._text = speech, text.removeprefix(mark)
                self._shown, self._earlier = 0, _Earlier()
                self._state = self._in_thought if mark == speech.opening.strip() else self._state
                return True
        self._text = (self._earlier.take_space() + self._text[self._shown :]).lstrip("\r\n")
        self._shown, self._state = 0, self._in_text
        return True

    def _in_thought(self, said: Said) -> bool:
        assert self._speech
        found = self._search(regex.escape(self._speech.closing.strip()))
        is_first, thought = not self._earlier.parts, self._take(found)
        said.thought += thought.lstrip() if is_first else thought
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
        earlier = self._earlier
        if found is not end:
            self.is_call_meant = not earlier.parts or found is own
            self._start_from(found.start())
            self._state = self._in_call
        elif not self._speech and earlier.quotes_tag():
            said.text += earlier.add(found[0])
            self._shown = found.end()
        else:
            if not self._speech:
                said.text, said.thought, said.withdraws_text = (
                    "",
                    "".join(earlier.parts).strip(),
                    True,
                )
                self._speech = Speech()
            self._start_from(found.end())
            self._state = self._at_start
        return True

    def _in_call(self, said: Said) -> bool:
        self._markup.append(self._text)
        self._text = ""
        return False

    def _search(self, pattern: str) -> regex.Match[str] | None:
        return regex.search(pattern, self._text, pos=self._shown, partial=True)

    def _take(self, until: regex.Match[str] | None) -> str:
        start, self._shown = self._shown, until.start() if until else len(self._text)
        return self._earlier.add(self._text[start : self._shown])

    def _start_from(self, index: int) -> None:
        self._text, self._shown = self._text[index:], 0
        self._earlier = _Earlier()
