"""The editor's open documents and folders."""

import copy
import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from lsprotocol import types

from deskmate.edits.alignment import occurrences
from deskmate.edits.text import BOM, lines_of
from deskmate.lsp.positions import Positions
from deskmate.lsp.trail import Trail, extended, follow
from deskmate.uris import path_of

_lines_of = functools.lru_cache(maxsize=1)(lines_of)  # the gate asks once for each hunk


@dataclass(frozen=True)
class Document:
    uri: str
    version: int
    text: str
    lines: list[str]
    trail: Trail = ()
    file: Path | None = None
    """If there was one when it was opened."""

    @property
    def has_lost_its_file(self) -> bool:
        """An editor keeps the text of a file that a checkout, or an undone rename, took away."""
        return self.file is not None and not os.path.lexists(self.file)

    def has_kept(self, earlier: str, start: int, end: int) -> bool:
        """False if typing is known to have changed those lines of an earlier text."""
        if earlier == self.text or not (block := _lines_of(earlier)[start:end]):
            return True
        return bool(occurrences(self.lines[follow(self.trail, earlier, start, end)], block))


class Documents:
    def __init__(self) -> None:
        self.encoding = "utf-16"
        self.folders: list[Path] = []
        self._open: dict[Path | str, Document] = {}
        self.on_change: Callable[[Document | None, Document], None] = lambda old, new: None
        """With no old version, the document has just been opened."""

    def get(self, uri: str) -> Document | None:
        return self._open.get(_key(uri))

    def find(self, uri: str) -> Document | None:
        """Like `get`, but also where the editor opened the file through a link."""
        path = path_of(uri)
        linked = (
            d for key, d in self._open.items() if isinstance(key, Path) and key.resolve() == path
        )
        return self.get(uri) or next(linked, None)

    def snapshot(self) -> "Documents":
        """For a request that is handled later, when the user has typed on."""
        frozen = copy.copy(self)
        frozen._open = dict(self._open)
        return frozen

    def open(self, item: types.TextDocumentItem) -> None:
        path = path_of(item.uri)
        file = path if path and os.path.lexists(path) else None
        document = Document(item.uri, item.version, item.text, lines_of(item.text), file=file)
        self._open[_key(item.uri)] = document
        self.on_change(None, document)

    def close(self, uri: str) -> None:
        self._open.pop(_key(uri), None)

    def change(self, params: types.DidChangeTextDocumentParams) -> None:
        if (document := self.get(params.text_document.uri)) is None:
            return
        first = document
        for change in params.content_changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                text, lines = _changed(document, change, self.encoding)
            else:
                text, lines = change.text, lines_of(change.text)
            trail = extended(document.trail, document.text, document.lines, lines)
            version = params.text_document.version
            document = replace(document, version=version, text=text, lines=lines, trail=trail)
        self._open[_key(document.uri)] = document
        self.on_change(first, document)

    def unsaved(self) -> dict[Path, str]:
        return {
            key: doc.text
            for key, doc in self._open.items()
            if isinstance(key, Path) and not doc.has_lost_its_file
        }

    def folder_for(self, uri: str | None) -> Path | None:
        """The innermost folder that holds the document, else the first."""
        path = path_of(uri) if uri else None
        holding = [f for f in self.folders if path and path.resolve().is_relative_to(f.resolve())]
        innermost = max(holding, key=lambda folder: len(folder.resolve().parts), default=None)
        return innermost or next(iter(self.folders), None)


def _changed(
    document: Document, change: types.TextDocumentContentChangePartial, encoding: str
) -> tuple[str, list[str]]:
    """Typing within a line does not have a long file split again."""
    old, lines, ends = document.text, document.lines, (change.range.start, change.range.end)
    row, width = ends[0].line, 2 if "\r" in old else 1
    is_inside = 0 < row == ends[1].line < len(lines) - 1 and not {"\r", "\n"} & set(change.text)
    if is_inside and old.endswith("\n") and len(old) == sum(map(len, lines)) + width * len(lines):
        line, at = lines[row], sum(map(len, lines[:row])) + width * row
        # A byte order mark could make up for one short line break in that sum.
        if not old.startswith(BOM):
            offset = Positions(line, encoding).offset
            start, end = (offset(types.Position(0, each.character)) for each in ends)
            lines = [*lines[:row], line[:start] + change.text + line[end:], *lines[row + 1 :]]
            return old[:at] + lines[row] + old[at + len(line) :], lines
    start, end = map(Positions(old, encoding).offset, ends)
    text = old[:start] + change.text + old[end:]
    return text, lines_of(text)


def _key(uri: str) -> Path | str:
    """Editors spell one file's URI in several ways."""
    return path_of(uri) or uri
