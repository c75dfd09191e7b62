"""How a route ended."""

from dataclasses import dataclass, field

from deskmate.assistant.turn.result import Citation, Ending
from deskmate.edits.proposal import FileChange
from deskmate_memory.records import Cut, StoredRewrite


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    citations: list[Citation] = field(default_factory=list)
    cut: Cut | None = None
    key: str | None = None
    """Under which the answer may be given again."""
    changes: tuple[FileChange, ...] = ()
    """Of the editor's own text. Other changes are made in the working copy."""
    warnings: tuple[str, ...] = ()
    """For the proposal."""
    rewrites: tuple[StoredRewrite, ...] = ()
    is_aside: bool = False
    """It is no part of later prompts."""
    readable: frozenset[str] | None = None
    """The files that the answer may link to. None if it is not to be looked through."""
