"""The one place that changes a user's text: on a yes, and only text that is as it was."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from deskmate.assistant.proposals.type_checks import judged
from deskmate.assistant.turn.proposals import Pending, PendingProposals, Resolution
from deskmate.edits.checks import RejectedError, check_syntax
from deskmate.edits.proposal import Choice, FileChange, Source, shows
from deskmate.edits.text import Splice, lines_of, spliced
from deskmate.edits.working_copy import change_to
from deskmate.errors import UsageError
from deskmate.folders import Folders
from deskmate.languages.judges import Judges
from deskmate.languages.pool import Pool
from deskmate.settings import load_settings
from deskmate_tools.errors import ToolError
from deskmate_tools.workspace import Workspace

_POLL_SECONDS = 0.01


@dataclass(frozen=True)
class Verdict:
    outcome: Resolution
    message: str


@dataclass(frozen=True)
class Planned:
    """What is to happen to one file, whose text is `text` just now."""

    source: Source
    text: str
    splices: list[Splice]
    renamed_to: Source | None = None
    is_deleted: bool = False

    @property
    def result(self) -> str:
        return spliced(self.text, self.splices)

    @property
    def change(self) -> FileChange:
        now = change_to(replace(self.source, text=self.text), lines_of(self.result))
        return replace(now, renamed_to=self.renamed_to, is_deleted=self.is_deleted)

    @property
    def name(self) -> str:
        if self.renamed_to:
            return f"{self.renamed_to.name} (was {self.source.name})"
        return f"{self.source.name} (deleted)" if self.is_deleted else self.source.name


class OpenText(Protocol):
    """A file as the editor has it."""

    @property
    def text(self) -> str: ...

    def has_kept(self, earlier: str, start: int, end: int) -> bool:
        """False if typing is known to have changed those lines of an earlier text."""


class EditorError(Exception):
    """The editor refused, or failed. The message is its reason."""


class EditingClient(Protocol):
    @property
    def file_operations(self) -> set[str]:
        """Of `create`, `rename` and `delete`, those that it can do."""

    @property
    def after_edit(self) -> str:
        """What the user should know of a change that was made."""

    async def sync(self, source: Source) -> None:
        """Brings `document` up to date with text that the editor may hold."""

    def document(self, uri: str) -> OpenText | None: ...

    def follows_typing(self, source: Source) -> bool:
        """Whether its text now comes from the one that the model saw, so that hunks may move."""

    async def apply(self, plans: Sequence[Planned]) -> None:
        """Only the gate calls this."""


class _StaleError(Exception):
    pass


class Gate:
    def __init__(
        self,
        editor: EditingClient,
        pending: PendingProposals,
        folders: Folders,
        patience: float = 3,
        recover: Callable[[str], Pending | None] = lambda _: None,
        lock: asyncio.Lock | None = None,
        languages: Pool | None = None,
    ) -> None:
        """`patience` is how many seconds an editor gets to show an edit that it has agreed to.

        Gates before one editor share a `lock`.
        """
        self._editor, self._pending, self._folders = editor, pending, folders
        self._patience, self._recover = patience, recover
        self._languages = languages
        self._warned: tuple[str, set[int]] | None = None
        self._one_at_a_time = lock or asyncio.Lock()

    async def resolve(
        self, key: str, accept: bool, hunks: Collection[int] | None = None
    ) -> Verdict:
        async with self._one_at_a_time:
            if key not in self._pending and (stored := await asyncio.to_thread(self._recover, key)):
                self._pending.add(stored)
            pending = self._pending.get(key)
            if pending is None or await asyncio.to_thread(pending.is_decided):
                return Verdict(
                    "failed", "That proposal is resolved already, or unknown. Ask again."
                )
            every = range(pending.proposal.hunk_count)
            chosen = set(every if hunks is None else hunks)
            if not accept or not chosen:
                del self._pending[key]
                verdict = Verdict("declined", "Nothing was changed.")
            elif not chosen.issubset(every):
                raise UsageError(f"This proposal's hunks are numbered 0 to {every[-1]}.")
            else:
                verdict = await self._accept(pending, chosen)
            outcome: str = verdict.outcome
            if outcome == "applied" and len(chosen) < len(every):
                left = pending.proposal.select(set(every) - chosen)
                outcome += f" in part; left out in {', '.join(c.change.source.name for c in left)}"
            await asyncio.to_thread(pending.record, outcome, is_final=key not in self._pending)
            return verdict

    async def _accept(self, pending: Pending, chosen: set[int]) -> Verdict:
        """A proposal that is refused here stays pending: an undo may make it fit again."""
        selected = list(pending.proposal.select(chosen))
        if lacking := lacking_operations(
            self._editor, [c.change.operation for c in selected if c.takes_operation]
        ):
            return Verdict("failed", f"{lacking} Nothing was applied.")
        try:
            for change in (choice.change for choice in selected):
                if change.source.in_workspace and not change.is_deleted:
                    await self._editor.sync(change.source)
            if (
                len(chosen) < pending.proposal.hunk_count
                and (pending.proposal.id, chosen) != self._warned
            ):
                part = [self._plan(pending, choice) for choice in selected]
                if warning := await asyncio.to_thread(self._errors_of_part, pending, part):
                    self._warned = pending.proposal.id, chosen
                    return Verdict("failed", warning)
            # Nothing is awaited from here until `apply`, so the plans fit the latest known text.
            plans = [self._plan(pending, choice) for choice in selected]
        except EditorError as error:
            return Verdict("failed", f"Nothing was applied, since {error}.")
        except _StaleError as error:
            return Verdict("stale", f"{error}, so nothing was applied.")
        except RejectedError as error:
            return Verdict("failed", f"Those hunks cannot stand alone: {error}.")
        del self._pending[pending.proposal.id]
        return await self._apply(pending, plans)

    def _errors_of_part(self, pending: Pending, plans: list[Planned]) -> str:
        """The user has seen the errors of the whole, and a part may break what the rest mends."""
        if not (self._languages and pending.root):
            return ""
        judges = Judges(self._languages, load_settings(self._folders.settings))
        texts = {pending.root / p.source.name: p.text for p in plans if p.source.exists}
        workspace = Workspace(pending.root, texts, self._folders.own)
        report = judged([plan.change for plan in plans], judges, workspace)
        seen = " ".join(pending.proposal.warnings)
        report.errors = [error for error in report.errors if error.message.rstrip(".") not in seen]
        if not report.errors:
            return ""
        return (
            f"Nothing was applied, since that part has type errors without the rest. "
            f"{' '.join(report.told())} Accept the same part again to apply it anyway."
        )

    def _plan(self, pending: Pending, choice: Choice) -> Planned:
        change, hunks, source = choice.change, choice.hunks, choice.change.source
        text = self._current(pending, source)
        document = self._editor.document(source.uri)
        targets = {change.hunks[index][1] for index in hunks}
        is_as_it_was = (source.exists or not text) and (
            not document or all(document.has_kept(source.text, t.start, t.end) for t in targets)
        )
        if text is None or not is_as_it_was or (splices := change.onto(text, hunks)) is None:
            raise _StaleError(f"{source.name} has changed there since")
        if lines_of(text) != source.lines and not self._editor.follows_typing(source):
            raise _StaleError(f"{source.name} is not saved as it was attached")
        if text != source.text and change.hunks and shows(source.text, change.result, text):
            raise _StaleError(f"{source.name} has that change already")
        if change.is_deleted:
            self._check_deletion(pending, source, text)
        to = change.renamed_to if choice.takes_operation else None
        if to and (self._saved(pending, to) is not None or self._current(pending, to) != ""):
            raise _StaleError(f"There is a file {to.name} now")
        if 0 < len(hunks) < len(change.hunks):
            check_syntax(source.name, text, spliced(text, splices))
        return Planned(source, text, splices, to, change.is_deleted)

    def _check_deletion(self, pending: Pending, source: Source, text: str) -> None:
        document = self._editor.document(source.uri)
        saved = lines_of(self._saved(pending, source) or "")
        typed = lines_of(document.text) if document else []
        if any(typed) and typed != saved:
            raise _StaleError(f"{source.name} has unsaved text, which deleting it would lose")
        if lines_of(text) != source.lines:
            raise _StaleError(f"{source.name} has changed since")

    def _current(self, pending: Pending, source: Source) -> str | None:
        """None if it is gone, or is no longer a file that may be touched."""
        document = self._editor.document(source.uri)
        if not source.in_workspace or pending.root is None:
            return document.text if document else None
        workspace = Workspace(pending.root, own=self._folders.own)
        with contextlib.suppress(ToolError):
            path = workspace.locate(source.name)
            if path.absolute.as_uri() != source.uri:  # a link has been put in its way
                return None
            if document:
                return document.text
            return workspace.read(path) if source.exists or workspace.exists(path) else ""
        return None

    def _saved(self, pending: Pending, source: Source) -> str | None:
        """The text on disk, if there is any."""
        with contextlib.suppress(ToolError):
            workspace = Workspace(pending.root, own=self._folders.own) if pending.root else None
            return workspace.read(workspace.locate(source.name)) if workspace else None
        return None

    async def _apply(self, pending: Pending, plans: list[Planned]) -> Verdict:
        agreed, reason = False, "it did not answer"
        try:
            async with asyncio.timeout(10 * self._patience):
                await self._editor.apply(plans)
            agreed, reason = True, "its text does not show it"
        except EditorError as error:
            reason = str(error)
        except TimeoutError:
            pass
        # Neovim reports success for an edit that it skipped, so wait for the change itself.
        deadline = time.monotonic() + self._patience / (1 if agreed else 10)
        missing = plans
        while (
            missing := [p for p in missing if not self._took(pending, p)]
        ) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        names = ", ".join(plan.name for plan in plans if plan not in missing)
        if not missing:
            return Verdict("applied", f"Changed {names}.{self._editor.after_edit}")
        left = ", ".join(plan.name for plan in missing)
        if names:
            return Verdict("failed", f"Only {names} took the edit, and {left} did not: {reason}.")
        if any(self._current(pending, plan.source) != plan.text for plan in missing):
            return Verdict("stale", f"{left} changed while the edit was on its way.")
        return Verdict("failed", f"The editor did not apply the edit: {reason}.")

    def _took(self, pending: Pending, plan: Planned) -> bool:
        if (plan.is_deleted or plan.renamed_to) and self._saved(pending, plan.source) is not None:
            return False
        place = plan.renamed_to or plan.source
        if plan.is_deleted or not plan.splices:
            is_there = self._editor.document(place.uri) or self._saved(pending, place) is not None
            return plan.is_deleted or bool(is_there)
        now = self._current(pending, place)
        return now is not None and shows(plan.text, plan.result, now)


def lacking_operations(editor: EditingClient, needed: Collection[str | None]) -> str:
    """What to tell the user, if the editor cannot do all of these to files."""
    if lacking := sorted({"delete", "rename"}.intersection(needed) - editor.file_operations):
        return (
            f"This editor cannot {' or '.join(lacking)} files. Accept the other files alone, or "
            "give the diff to `git apply`."
        )
    return ""
