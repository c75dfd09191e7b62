"""The proposals that wait for the user's word, and their public shape."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from deskmate.assistant.turn import Hunk, ProposalView, ProposedFile
from deskmate.edits.proposal import Proposal
from deskmate_memory.errors import StoreError
from deskmate_memory.threads import Threads

Resolution = Literal["applied", "declined", "stale", "failed"]

_MOST_PENDING = 50


@dataclass(frozen=True)
class Pending:
    proposal: Proposal
    root: Path | None
    threads: Threads

    def record(self, outcome: str) -> None:
        """So that the model learns of it. The edit stands whether or not this can be stored."""
        with contextlib.suppress(StoreError):
            self.threads.record_outcome(self.proposal.id, outcome)


class PendingProposals(dict[str, Pending]):
    def add(self, pending: Pending) -> None:
        self[pending.proposal.id] = pending
        if len(self) > _MOST_PENDING:
            del self[next(iter(self))]


def view_of(proposal: Proposal) -> ProposalView:
    return ProposalView(
        id=proposal.id,
        diff=proposal.diff(),
        files=[
            ProposedFile(
                path=change.source.name,
                uri=change.source.uri,
                is_new=not change.source.exists,
                before=change.source.text,
                after=change.result,
            )
            for change in proposal.changes
        ],
        hunks=[
            Hunk(
                path=change.source.name,
                line=hunk.start + 1,
                old=change.source.lines[hunk.start : hunk.end],
                new=list(hunk.new),
            )
            for change in proposal.changes
            for hunk, _ in change.hunks
        ],
        checks=list(proposal.checks),
        warnings=list(proposal.warnings),
    )
