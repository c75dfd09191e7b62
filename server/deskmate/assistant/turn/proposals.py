"""The proposals that wait for the user's word, and their public and stored shapes."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from deskmate.assistant.turn.result import Hunk, ProposalView, ProposedFile
from deskmate.edits.proposal import FileChange, Proposal, Source
from deskmate.edits.text import Lines
from deskmate_memory.errors import StoreError
from deskmate_memory.records import AppliedFile, StoredChange, StoredProposal
from deskmate_memory.threads import Threads

Resolution = Literal["applied", "declined", "stale", "failed"]

_MOST_PENDING = 50


@dataclass(frozen=True)
class Verdict:
    outcome: Resolution
    message: str


@dataclass(frozen=True)
class Pending:
    proposal: Proposal
    root: Path | None
    threads: Threads
    note_home: Callable[[], None] = lambda: None
    """After a change of most of its files, the folder would be taken for another project."""

    def is_decided(self) -> bool:
        """In another window."""
        with contextlib.suppress(StoreError):
            stored = self.threads.proposal(self.proposal.id)
            return bool(stored and (stored.applied or not stored.is_pending))
        return False

    def record(self, outcome: str, *, is_final: bool = False) -> None:
        """So that the model learns of it. The edit stands whether or not this can be stored."""
        with contextlib.suppress(StoreError):
            self.threads.record_outcome(self.proposal.id, outcome, is_final=is_final)

    def applied(self) -> Sequence[AppliedFile]:
        stored = self.threads.proposal(self.proposal.id)
        return stored.applied if stored else ()

    def record_applied(self, files: Sequence[AppliedFile]) -> None:
        with contextlib.suppress(StoreError):
            self.threads.record_applied(self.proposal.id, files)

    def record_undone(self) -> None:
        with contextlib.suppress(StoreError):
            self.threads.record_undone(self.proposal.id)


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
                path=change.destination.name,
                uri=change.destination.uri,
                is_new=not change.source.exists,
                is_deleted=change.is_deleted,
                old_path=change.source.name if change.renamed_to else None,
                old_uri=change.source.uri if change.renamed_to else None,
                before=change.source.text,
                after=change.result,
            )
            for change in proposal.changes
        ],
        hunks=[hunk for change in proposal.changes for hunk in _hunks(change)],
        checks=list(proposal.checks),
        warnings=list(proposal.warnings),
        test_output=proposal.test_output or None,
    )


def _hunks(change: FileChange) -> list[Hunk]:
    path, lines, operation = change.destination.name, change.source.lines, change.operation
    hunks = [
        Hunk(path=path, line=each.start + 1, old=lines[each.start : each.end], new=list(each.new))
        for each, _ in change.hunks
    ]
    if operation is None:
        return hunks
    old = lines if operation == "delete" else []
    new = hunks.pop().new if operation == "create" and hunks else []
    return [Hunk(path=path, line=1, old=old, new=new, operation=operation), *hunks]


def stored_changes(proposal: Proposal) -> tuple[StoredChange, ...]:
    """A buffer outside the workspace is left out, since the rest of its text was never read."""
    return tuple(
        StoredChange(
            name=change.source.name,
            before=change.source.text if change.source.exists else None,
            hunks=tuple((hunk.start, hunk.end, hunk.new) for hunk, _ in change.hunks),
            renamed_to=change.renamed_to.name if change.renamed_to else None,
            is_deleted=change.is_deleted,
            targets=tuple((each.start, each.end, each.new) for each in change.targets),
        )
        for change in proposal.changes
        if change.source.in_workspace
    )


def restored(stored: StoredProposal, root: Path) -> Proposal:
    def source(name: str, text: str | None) -> Source:
        return Source(name, (root / name).as_uri(), text or "", exists=text is not None)

    changes = (
        FileChange(
            source(each.name, each.before),
            tuple(Lines(*target) for target in each.targets or ()),
            source(each.renamed_to, None) if each.renamed_to else None,
            each.is_deleted,
        )
        for each in stored.changes
    )
    return Proposal(tuple(changes), stored.checks, stored.warnings, id=stored.id)


def describe(proposal: Proposal) -> str:
    files = ", ".join(change.title for change in proposal.changes)
    return "\n\n".join(
        [f"Proposed a change to {files}.", *proposal.warnings, judged_by(proposal.checks)]
    )


def judged_by(checks: Sequence[str]) -> str:
    """What judged a proposal, and what did not."""
    verdicts = [check for check in checks if check.startswith(("Types: ", "Tests: "))]
    of_text = "; ".join(check for check in checks if check not in verdicts)
    return ". ".join([f"Checked: {of_text}", *verdicts]) + "."
