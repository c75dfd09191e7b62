"""The parameters of our own methods, and what they mean to the assistant."""

from pathlib import PurePosixPath

from pydantic import Field

from deskmate.assistant import turn
from deskmate.assistant.turn import Wire
from deskmate.errors import UsageError
from deskmate.lsp.documents import Documents, path_of


class Position(Wire):
    line: int = Field(ge=0)
    character: int = Field(ge=0)


class Range(Wire):
    start: Position
    end: Position

    def lines(self) -> tuple[int, int]:
        """From 1. A selection that ends at a line's start does not include that line."""
        start, end = sorted((self.start, self.end), key=lambda p: (p.line, p.character))
        return start.line + 1, max(end.line + bool(end.character), start.line + 1)


class Diagnostic(Wire):
    range: Range
    message: str


class DocumentId(Wire):
    uri: str


class WorkspaceParams(Wire):
    workspace: str | None = None
    text_document: DocumentId | None = None
    work_done_token: int | str | None = None

    def scope(self, documents: Documents) -> turn.Scope:
        if self.workspace is None:
            root = documents.folder_for(self.text_document.uri if self.text_document else None)
        else:
            root = path_of(self.workspace)
            if root is None or root.resolve() not in (f.resolve() for f in documents.folders):
                raise UsageError(f"{self.workspace} is not the URI of a folder that is open.")
        return turn.Scope(root, documents.unsaved())


class SearchParams(WorkspaceParams):
    query: str
    limit: int = Field(10, ge=1, le=1000)


class ThreadParams(WorkspaceParams):
    thread: str


class ChatParams(WorkspaceParams):
    text: str
    thread: str | None = None
    range: Range | None = None
    diagnostics: list[Diagnostic] | None = None
    partial_result_token: int | str | None = None

    def question(self, documents: Documents) -> turn.Question:
        if self.text_document is None:
            return turn.Question(self.text, self.thread)
        uri, where = self.text_document.uri, self.range
        path, document = path_of(uri), documents.get(uri)
        focus = turn.Focus(
            name=(path or PurePosixPath(uri)).name,
            path=path,
            text=document.text if document else None,
            lines=where.lines() if where and where.start != where.end else None,
            cursor=where.lines()[0] if where else None,
            diagnostics=tuple(
                turn.Diagnostic(d.range.lines()[0], d.message) for d in self.diagnostics or ()
            ),
        )
        return turn.Question(self.text, self.thread, focus)
