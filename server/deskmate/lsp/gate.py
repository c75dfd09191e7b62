"""The one place that changes a user's text: on a yes, and only text that is as it was."""

import asyncio
import contextlib
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from deskmate.assistant.proposals import Pending, PendingProposals, Resolution
from deskmate.edits.checks import RejectedError, check_syntax
from deskmate.edits.proposal import FileChange, Source, shows
from deskmate.edits.text import Splice, spliced
from deskmate.errors import UsageError
from deskmate.folders import Folders
from deskmate.lsp.documents import Documents
from deskmate.lsp.positions import Positions
from deskmate_tools.errors import ToolError
from deskmate_tools.syntax import syntax_errors
from deskmate_tools.workspace import Workspace

_POLL_SECONDS = 0.01


class EditingClient(Protocol):
    @property
    def documents(self) -> Documents: ...

    async def open_quietly(self, uri: str) -> None: ...

    async def workspace_apply_edit_async(
        self, params: types.ApplyWorkspaceEditParams
    ) -> types.ApplyWorkspaceEditResult: ...


@dataclass(frozen=True)
class Verdict:
    outcome: Resolution
    message: str


@dataclass(frozen=True)
class _Planned:
    source: Source
    text: str
    splices: list[Splice]

    @property
    def result(self) -> str:
        return spliced(self.text, self.splices)


class _StaleError(Exception):
    pass


class Gate:
    def __init__(
        self,
        editor: EditingClient,
        pending: PendingProposals,
        folders: Folders,
        patience: float = 3,
    ) -> None:
        """`patience` is how many seconds an editor gets to show an edit that it has agreed to."""
        self._editor, self._pending, self._folders = editor, pending, folders
        self._patience = patience
        self._one_at_a_time = asyncio.Lock()

    async def resolve(
        self, key: str, accept: bool, hunks: Collection[int] | None = None
    ) -> Verdict:
        async with self._one_at_a_time:
            if (pending := self._pending.get(key)) is None:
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
            in_part = verdict.outcome == "applied" and len(chosen) < len(every)
            await asyncio.to_thread(pending.record, verdict.outcome + " in part" * in_part)
            return verdict

    async def _accept(self, pending: Pending, chosen: set[int]) -> Verdict:
        """A proposal that is refused here stays pending: an undo may make it fit again."""
        selected = list(pending.proposal.select(chosen))
        for change, _ in selected:
            if change.source.in_workspace and change.source.exists:
                await self._editor.open_quietly(change.source.uri)
        # Nothing is awaited from here until the edit is sent, so no typing can slip in between.
        try:
            plans = [self._plan(pending, change, hunks) for change, hunks in selected]
        except _StaleError as error:
            return Verdict("stale", f"{error} has changed there since, so nothing was applied.")
        except RejectedError as error:
            return Verdict("failed", f"Those hunks cannot stand alone: {error}.")
        del self._pending[pending.proposal.id]
        return await self._apply(pending, plans)

    def _plan(self, pending: Pending, change: FileChange, hunks: list[int]) -> _Planned:
        source = change.source
        text = self._current(pending, source)
        document = self._editor.documents.find(source.uri)
        targets = {change.hunks[index][1] for index in hunks}
        is_as_it_was = (source.exists or not text) and (
            not document or all(document.has_kept(source.text, t.start, t.end) for t in targets)
        )
        if text is None or not is_as_it_was or (splices := change.onto(text, hunks)) is None:
            raise _StaleError(source.name)
        if len(hunks) < len(change.hunks):
            check_syntax(source.name, text, spliced(text, splices), syntax_errors)
        return _Planned(source, text, splices)

    def _current(self, pending: Pending, source: Source) -> str | None:
        """None if it is gone, or is no longer a file that may be touched."""
        document = self._editor.documents.find(source.uri)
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

    async def _apply(self, pending: Pending, plans: list[_Planned]) -> Verdict:
        edit = types.WorkspaceEdit(document_changes=[op for p in plans for op in self._edits(p)])
        agreed, reason = False, "it did not answer"
        try:
            async with asyncio.timeout(10 * self._patience):
                reply = await self._editor.workspace_apply_edit_async(
                    types.ApplyWorkspaceEditParams(edit, "Deskmate")
                )
            agreed = bool(reply and reply.applied)
            refusal = (reply and reply.failure_reason) or "it refused"
            reason = "its text does not show it" if agreed else refusal
        except JsonRpcException as error:
            reason = error.message
        except TimeoutError:
            pass
        # Neovim reports success for an edit that it skipped, so wait for the change itself.
        deadline = time.monotonic() + self._patience / (1 if agreed else 10)
        missing = plans
        while (
            missing := [p for p in missing if not self._took(pending, p)]
        ) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        names = ", ".join(plan.source.name for plan in plans if plan not in missing)
        if not missing:
            return Verdict("applied", f"Changed {names}. Saving is up to you.")
        left = ", ".join(plan.source.name for plan in missing)
        if names:
            return Verdict("failed", f"Only {names} took the edit, and {left} did not: {reason}.")
        if any(self._current(pending, plan.source) != plan.text for plan in missing):
            return Verdict("stale", f"{left} changed while the edit was on its way.")
        return Verdict("failed", f"The editor did not apply the edit: {reason}.")

    def _took(self, pending: Pending, plan: _Planned) -> bool:
        now = self._current(pending, plan.source)
        return now is not None and shows(plan.text, plan.result, now)

    def _edits(self, plan: _Planned) -> list[types.CreateFile | types.TextDocumentEdit]:
        """One list of edits for a file, so that one undo takes it back."""
        documents = self._editor.documents
        document, positions = (
            documents.find(plan.source.uri),
            Positions(plan.text, documents.encoding),
        )
        uri, version = (document.uri, document.version) if document else (plan.source.uri, None)
        edits = [
            types.TextEdit(types.Range(*map(positions.position, (s.start, s.end))), s.text)
            for s in plan.splices
        ]
        target = types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=version)
        create = [] if plan.source.exists or document else [types.CreateFile(uri)]
        return [*create, types.TextDocumentEdit(target, edits)]
