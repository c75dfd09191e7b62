"""How a route ended."""

from dataclasses import dataclass, field

from deskmate.assistant.turn import Citation, Ending
from deskmate.edits.proposal import Proposal
from deskmate_memory.records import Cut, StoredRewrite


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    citations: list[Citation] = field(default_factory=list)
    cut: Cut | None = None
    key: str | None = None
    """Under which the answer may be given again."""
    proposal: Proposal | None = None
    aside: bool = False
    """It is no part of later prompts."""
    rewrites: tuple[StoredRewrite, ...] = ()
