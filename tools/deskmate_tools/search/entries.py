"""Turns a file into what the index keeps of it."""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache

from deskmate_tools.errors import ToolError
from deskmate_tools.notebooks import cells_of
from deskmate_tools.search.chunks import Chunk, chunk_file
from deskmate_tools.search.imports import imports_in
from deskmate_tools.search.terms import terms
from deskmate_tools.spans import split_lines
from deskmate_tools.syntax import language_of
from deskmate_tools.workspace import Workspace

MAX_INDEXED_BYTES = 4 * 2**20
_MINIFIED = (".min.js", ".min.css")
_GENERATED = (".map", ".lock", "-lock.json", "-lock.yaml", "go.sum", ".svg", ".po", ".pot")
_GENERATED_MARK = re.compile(r"^\W+(@generated\b|.*\bgenerated\b.*DO NOT EDIT)", re.I | re.M)
_GIST_CHARACTERS = 600


@dataclass(frozen=True)
class Entry:
    """A chunk, and the terms of its title, its path and each of its lines."""

    path: str
    chunk: Chunk
    title: str
    place: str
    body: str
    digest: int
    """Of its `gist`."""


@dataclass(frozen=True)
class FileEntries:
    entries: tuple[Entry, ...] = ()
    imports: tuple[str, ...] = ()
    skipped: str | None = None
    """Why the file is not searched."""


def read_entries(workspace: Workspace, path: str) -> FileEntries:
    if path.endswith(_MINIFIED + _GENERATED):
        return FileEntries(skipped="is minified" if path.endswith(_MINIFIED) else "is generated")
    try:
        text = cells_of(path, workspace.read(workspace.locate(path)))
    except ToolError as error:
        return FileEntries(skipped=str(error).removeprefix(f"{path} ").rstrip("."))
    if len(text) > MAX_INDEXED_BYTES:
        return FileEntries(skipped=f"is larger than {MAX_INDEXED_BYTES // 2**20} MB")
    return _entries(path, text)


def gist(chunk: Chunk, lines: list[str]) -> str:
    """What an embedding model reads of a chunk. It has no path, so a moved file costs nothing."""
    text = " ".join(" ".join(lines[chunk.line - 1 : chunk.end_line]).split())
    return f"{chunk.title}: {text[:_GIST_CHARACTERS]}"


def digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())


@lru_cache(maxsize=64)  # open documents are read again for every query
def _entries(path: str, text: str) -> FileEntries:
    lines = split_lines(text)
    if len(text) > 5000 + 1000 * len(lines):
        return FileEntries(skipped="is minified")
    if _GENERATED_MARK.search("\n".join(line[:200] for line in lines[:5])):
        return FileEntries(skipped="is generated")
    place = " ".join(terms(path))
    entries = (
        Entry(
            path,
            chunk,
            " ".join(terms(chunk.title)),
            place,
            "\n".join(" ".join(terms(line)) for line in lines[chunk.line - 1 : chunk.end_line]),
            digest(gist(chunk, lines)),
        )
        for chunk in chunk_file(path, lines)
    )
    return FileEntries(tuple(entries), tuple(imports_in(path, text) if language_of(path) else ()))
