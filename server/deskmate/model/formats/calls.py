"""One way to write a tool call: the grammar that forces it, what sets that off, and the parser."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from deskmate.model.formats.arguments import ArgumentForm, Arguments, Rules, Schema, literal
from deskmate.model.formats.atoms import CALL_ID, NAME, has_marker, loosely

ToolSchema = dict[str, Any]
Call = tuple[str, Arguments]

UNQUOTED = r"""(?<![`'"])"""
"""In quotes, a marker is being talked about."""
_ANY_ID = "[A-Za-z0-9_-]{1,40}"


@dataclass(frozen=True)
class CallFormat:
    head: str
    """All before the arguments, with `NAME` and `CALL_ID` in it."""
    arguments: ArgumentForm
    tail: str = ""
    """The model is made to write only the signs that it starts with."""
    marker: str = ""
    """The start of the head, if nothing but a call starts so."""
    other_heads: tuple[str, ...] = ()

    @property
    def tail_signs(self) -> str:
        """One token may end the arguments and begin the tail, as `}}]` does.

        Were that token refused, the model would go on with the last value instead.
        """
        return re.split(r"\w|<(?!/)", self.tail)[0]

    def grammar(self, tools: Sequence[ToolSchema], is_forced: bool = False) -> str:
        """For a whole call. Unless it `is_forced`, it is one that the model has begun its way."""
        rules, choices = Rules(), []
        for name, schema in _schemas(tools).items():
            heads = [
                f" /{_ANY_ID}/ ".join(map(literal, head.replace(NAME, name).split(CALL_ID)))
                for head in ([self.head] if is_forced else self._heads())
            ]
            choices.append(f"({' | '.join(heads)}) {self.arguments.rule(schema, rules)}")
        signs = self.tail_signs and literal(self.tail_signs)
        return rules.grammar("\n | ".join(f"{each} {signs}" for each in choices))

    def trigger(self, tools: Sequence[ToolSchema]) -> str:
        """A pattern for the start of a call, from which the grammar can go on."""
        names = "|".join(map(re.escape, _schemas(tools)))
        starts = [UNQUOTED + re.escape(self.marker)] if self.marker else []
        for head in self._heads():
            pattern = re.escape(head.rstrip(" ")).replace(CALL_ID, _ANY_ID)
            # Bare JSON after other text may be an example.
            where = UNQUOTED if has_marker(head) else r"\A\s*"
            starts.append(where + pattern.replace(NAME, f"(?:{names})"))
        return "|".join(starts)

    def parse(self, text: str, tools: Sequence[ToolSchema]) -> Call:
        """Raises ValueError unless the text starts with a whole call."""
        for head in self._heads():
            pattern = loosely(head).replace(loosely(CALL_ID), _ANY_ID)
            for name, schema in sorted(_schemas(tools).items(), reverse=True):  # longer first
                if found := re.match(r"\s*" + pattern.replace(NAME, re.escape(name)), text):
                    return name, self.arguments.parse(text[found.end() :], schema)
        raise ValueError("This is no call to a known tool.")

    def spell(self, name: str, arguments: Arguments) -> str:
        head = self.head.replace(CALL_ID, "0").replace(NAME, name)
        return head + self.arguments.spell(arguments) + self.tail

    def _heads(self) -> Iterator[str]:
        yield self.head.lstrip()
        yield from self.other_heads
        bare = self.head.lstrip().removeprefix(self.marker).lstrip()
        if self.marker and not bare.startswith((NAME, CALL_ID)):
            yield bare  # models often leave out the first marker


def _schemas(tools: Sequence[ToolSchema]) -> dict[str, Schema]:
    return {
        tool["function"]["name"]: {
            "type": "object",
            "additionalProperties": False,
            **tool["function"].get("parameters", {}),
        }
        for tool in tools
    }
