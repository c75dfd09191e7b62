"""Searches one workspace, as it is now."""

import hashlib
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from deskmate_tools.errors import ToolError
from deskmate_tools.search.chunks import Chunk
from deskmate_tools.search.index import FORMAT, Entry, Index, entries_of
from deskmate_tools.search.ranking import Hit, rank, weigh
from deskmate_tools.search.terms import query_terms
from deskmate_tools.workspace import Workspace

_CANDIDATES = 400
_MOST_TERMS = 48
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

T = TypeVar("T")


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    weights: dict[str, float]
    """The query's terms, by how rare they are in this workspace."""


class Searcher:
    """Lives for one request, like its workspace. The first search brings the index up to date."""

    def __init__(
        self,
        workspace: Workspace,
        folder: Path,
        go_on: Callable[[int, int], bool] = lambda done, total: True,
    ) -> None:
        self.workspace = workspace
        key = hashlib.sha256(bytes(workspace.root)).hexdigest()[:16]
        self._file = folder / f"{key}-{FORMAT}.sqlite"
        self._go_on = go_on
        self._live: dict[str, list[Entry]] = {}
        self.unread: int | None = None
        """How many files the index was not given time to read."""

    def search(self, query: str, limit: int = 10, within: str | None = None) -> Results:
        """`within` names the one file to look in, which need not be indexed."""

        def look_up(index: Index) -> tuple[dict[str, float], list[Entry]]:
            size = index.size()
            counts = {term: index.frequency(term) for term in query_terms(query)[:1000]}
            rarest = sorted(filter(counts.get, counts), key=counts.__getitem__)[:_MOST_TERMS]
            found = index.candidates(rarest, max(_CANDIDATES, limit)) if rarest else []
            return weigh(query, counts, size), [] if within else found

        weights, entries = self._use_index(look_up)
        live = [within] if within else self.workspace.unsaved_paths
        entries = [entry for entry in entries if entry.path not in live] + self._entries(live)
        return Results(rank(query, weights, entries)[:limit], weights)

    def defining(self, name: str) -> list[tuple[str, Chunk]]:
        """The chunks that define exactly this name, each with its file."""
        live = self.workspace.unsaved_paths
        found = [
            pair for pair in self._use_index(lambda i: i.defining(name)) if pair[0] not in live
        ]
        return found + [
            (entry.path, entry.chunk)
            for entry in self._entries(live)
            if name in entry.chunk.names.split()
        ]

    def names_starting(self, start: str, limit: int) -> dict[str, str]:
        return self._use_index(lambda index: index.names_starting(start, limit))

    def _entries(self, paths: list[str]) -> list[Entry]:
        for path in paths:
            if path not in self._live:
                self._live[path] = entries_of(self.workspace, path)
        return [entry for path in paths for entry in self._live[path]]

    def _use_index(self, use: Callable[[Index], T], *, may_rebuild: bool = True) -> T:
        try:
            with Index.open(self._file) as index:
                if self.unread is None:
                    self.unread = index.refresh(self.workspace, self._go_on)
                return use(index)
        except (sqlite3.Error, OSError) as error:
            if not may_rebuild or getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGED:
                raise ToolError(f"The search index {self._file} cannot be used: {error}.") from None
        for part in self._file.parent.glob(f"{self._file.name}*"):
            part.unlink(missing_ok=True)
        self.unread = None
        return self._use_index(use, may_rebuild=False)
