"""The gate's hand in an LSP editor."""

from collections.abc import Sequence

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from deskmate.assistant.gate import EditorError, Planned
from deskmate.edits.proposal import Source
from deskmate.lsp.documents import Document
from deskmate.lsp.editor import Editor
from deskmate.lsp.positions import Positions


class LspEditing:
    after_edit = " Saving is up to you."

    def __init__(self, editor: Editor) -> None:
        self._editor = editor

    @property
    def file_operations(self) -> set[str]:
        return self._editor.file_operations

    async def sync(self, source: Source) -> None:
        if source.exists:
            await self._editor.open_quietly(source.uri)

    def document(self, uri: str) -> Document | None:
        return self._editor.documents.find(uri)

    def follows_typing(self, source: Source) -> bool:
        return True

    async def apply(self, plans: Sequence[Planned]) -> None:
        # What cannot be undone comes last, in case an editor stops halfway.
        edit = types.WorkspaceEdit(
            document_changes=[
                *(operation for plan in plans for operation in self._edits(plan)),
                *(types.RenameFile(p.source.uri, p.renamed_to.uri) for p in plans if p.renamed_to),
                *(types.DeleteFile(plan.source.uri) for plan in plans if plan.is_deleted),
            ]
        )
        try:
            reply = await self._editor.workspace_apply_edit_async(
                types.ApplyWorkspaceEditParams(edit, "Deskmate")
            )
        except JsonRpcException as error:
            raise EditorError(error.message) from None
        if not (reply and reply.applied):
            raise EditorError((reply and reply.failure_reason) or "it refused")

    def _edits(self, plan: Planned) -> list[types.CreateFile | types.TextDocumentEdit]:
        """One list of edits for a file, so that one undo takes it back."""
        document = self.document(plan.source.uri)
        positions = Positions(plan.text, self._editor.documents.encoding)
        uri, version = (document.uri, document.version) if document else (plan.source.uri, None)
        edits = [
            types.TextEdit(types.Range(*map(positions.position, (s.start, s.end))), s.text)
            for s in plan.splices
        ]
        target = types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=version)
        create = [] if plan.source.exists or document else [types.CreateFile(uri)]
        return [*create, *([types.TextDocumentEdit(target, edits)] if edits else [])]
