"""What a model writes around its thoughts and its text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Speech:
    """A reply is a thought between `opening` and `closing`, then a call, or text after `lead`."""

    opening: str = "<think>\n"
    closing: str = "\n</think>\n\n"
    lead: str = ""
    end: str = ""
    """What closes text that has a lead."""
    other_leads: tuple[str, ...] = ()

    def starts(self) -> list[str]:
        """What a part of a reply may begin with, and is no text."""
        rest_of_end = self.closing.removeprefix(self.end) if self.lead else ""
        marks = (self.opening, self.lead, *self.other_leads, rest_of_end)
        return [mark.strip() for mark in marks if mark.strip()]

    def ends(self) -> list[str]:
        """What may close the text, so that another part of the reply can begin."""
        return [mark.strip() for mark in (self.closing, self.end) if self.lead and mark.strip()]

    def is_open_in(self, prompt: str) -> bool:
        return prompt.rstrip().endswith(self.opening.strip())

    def is_closed_in(self, prompt: str) -> bool:
        """Where text has a lead, a closing by itself may be just the end of the user's turn."""
        before = prompt.rstrip().removesuffix(self.closing.strip())
        return before != prompt.rstrip() and (not self.lead or self.is_open_in(before))
