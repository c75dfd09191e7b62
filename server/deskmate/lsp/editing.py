"""The gate's hand in an LSP editor."""

import base64
from collections.abc import Sequence

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from deskmate.assistant.proposals.planning import EditorError, Planned
from deskmate.edits.proposal import Source
from deskmate.lsp.documents import Document
from deskmate.lsp.editor import Editor
from deskmate.lsp.positions import Positions

Change = types.CreateFile | types.TextDocumentEdit | types.RenameFile | types.DeleteFile


class LspEditing:
    after_edit = " Saving is up to you."
    keeps_encodings = True

    def __init__(self, editor: Editor) -> None:
        self._editor = editor

    @property
    def file_operations(self) -> set[str]:
        return self._editor.file_operations

    @property
    def can_save(self) -> bool:
        return self._editor.can_save

    async def sync(self, source: Source) -> None:
        if source.exists:
            await self._editor.open_quietly(source.uri)

    def document(self, uri: str) -> Document | None:
        found = self._editor.documents.find(uri)
        return None if found and found.has_lost_its_file else found

    def follows_typing(self, source: Source) -> bool:
        return True

    async def apply(self, plans: Sequence[Planned]) -> None:
        """A name is taken over in a second edit, since editors check each edit as a whole."""
        late = [plan for plan in plans if plan.takes_over]
        aside = {plan.source.uri: f"{plan.source.uri}.deskmate-moving" for plan in late}
        # What cannot be undone comes last, in case an editor stops halfway.
        first: list[Change] = [
            *(each for p in plans if p.source.exists or p not in late for each in self._edits(p)),
            *(
                types.RenameFile(p.source.uri, p.renamed_to.uri)
                for p in plans
                if p.renamed_to and p not in late
            ),
            *(types.RenameFile(p.source.uri, aside[p.source.uri]) for p in late if p.renamed_to),
            *(types.DeleteFile(plan.source.uri) for plan in plans if plan.is_deleted),
        ]
        second: list[Change] = [
            *(types.RenameFile(aside[p.source.uri], p.place.uri) for p in late if p.renamed_to),
            *(each for plan in late if not plan.source.exists for each in self._edits(plan)),
        ]
        for changes in filter(None, (first, second)):
            await self._send(types.WorkspaceEdit(document_changes=changes))

    async def save(self, plans: Sequence[Planned]) -> None:
        files = [
            {"uri": plan.place.uri, "isNew": not plan.source.exists}
            | ({} if plan.data is None else {"data": base64.b64encode(plan.data).decode()})
            | ({} if plan.mode is None else {"mode": plan.mode})
            for plan in plans
        ]
        try:
            reply = await self._editor.protocol.send_request_async(
                "deskmate/save", {"files": files}
            )
        except JsonRpcException as error:
            raise EditorError(error.message) from None
        failures = reply["failures"] if isinstance(reply, dict) else reply.failures
        if failures:
            raise EditorError("; ".join(failures))

    async def _send(self, edit: types.WorkspaceEdit) -> None:
        try:
            reply = await self._editor.workspace_apply_edit_async(
                types.ApplyWorkspaceEditParams(edit, "Deskmate")
            )
        except JsonRpcException as error:
            raise EditorError(error.message) from None
        if not (reply and reply.applied):
            raise EditorError((reply and reply.failure_reason) or "it refused")

    def _edits(self, plan: Planned) -> list[Change]:
        """One list of edits for a file, so that one undo takes it back."""
        if plan.data is not None:
            return []
        is_vacant = plan.takes_over and not plan.source.exists
        document = None if is_vacant else self.document(plan.source.uri)
        positions = Positions(plan.text, self._editor.documents.encoding)
        uri, version = (document.uri, document.version) if document else (plan.source.uri, None)
        edits = [
            types.TextEdit(types.Range(*map(positions.position, (s.start, s.end))), s.text)
            for s in plan.splices
        ]
        target = types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=version)
        create = [] if plan.source.exists or document else [types.CreateFile(uri)]
        return [*create, *([types.TextDocumentEdit(target, edits)] if edits else [])]
