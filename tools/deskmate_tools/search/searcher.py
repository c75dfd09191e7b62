"""Searches one workspace, as it is now."""

import copy
import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from deskmate_tools.errors import ToolError
from deskmate_tools.search.chunks import Chunk
from deskmate_tools.search.entries import FileEntries, read_entries
from deskmate_tools.search.evidence import Evidence, collect
from deskmate_tools.search.imports import Modules
from deskmate_tools.search.index import GoOn, Index
from deskmate_tools.search.query import Query
from deskmate_tools.search.ranking import Hit, Nearest, rank
from deskmate_tools.search.store import IndexStore
from deskmate_tools.workspace import Workspace

_NEAREST, _MOST_ASKED = 100, 20

T = TypeVar("T")


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    weights: dict[str, float]
    """The query's terms, by how rare they are in this workspace."""
    unknown: list[str]
    """Those that it does not hold at all."""
    chunks: int
    """How many it has."""


class Searcher:
    """Lives for one request, like its workspace. The first search brings the index up to date."""

    def __init__(
        self, workspace: Workspace, store: IndexStore, go_on: GoOn = lambda done, total: True
    ) -> None:
        self.workspace, self._store, self._go_on = workspace, store, go_on
        self._read: dict[str, FileEntries] = {}
        self.unread: int | None = None
        """How many files the index was not given time to read."""

    def over(self, workspace: Workspace) -> Self:
        """For the same workspace with other proposed changes."""
        other = copy.copy(self)
        changed = {*workspace.changes, *self.workspace.changes}
        other.workspace = workspace
        other._read = {path: read for path, read in self._read.items() if path not in changed}
        return other

    @property
    def shortfall(self) -> str | None:
        """After a search, what the user should know if it did not cover every file."""
        if not self.unread and self.workspace.listing.complete:
            return None
        return (
            "This workspace is large, and not all of it has been searched yet. "
            "`deskmate index` reads the rest; a smaller folder is quicker."
        )

    @property
    def modules(self) -> Modules:
        return self._store.modules(self.workspace.listing)

    def search(self, text: str, limit: int = 10, within: str | None = None) -> Results:
        """`within` names the one file to look in, which need not be indexed."""
        query, evidence, nearest = self.gather(text, limit)
        if within:
            evidence = replace(evidence, entries=list(self._live([within])[within].entries))
        hits = (hit for hit in rank(query, evidence, nearest) if self._is_there(hit.path))
        best = list(itertools.islice(hits, limit))
        if self.workspace.finds_unsaved(hit.path for hit in best[:_MOST_ASKED]):
            return self.search(text, limit, within)
        return Results(best, evidence.weights, evidence.unknown, evidence.chunks)

    def gather(self, text: str, limit: int) -> tuple[Query, Evidence, Nearest]:
        query, vectors = Query.read(text), self._store.vectors
        live = self._live(self.workspace.unsaved_paths)
        near, count = dict[int, float](), 0
        if vectors and query.emphasis:
            near, count = vectors.nearest(query.text[:1000], _NEAREST)

        def look_up(index: Index) -> tuple[Query, Evidence, Nearest]:
            share = min(count / (index.size() or 1), 1) if near else 0
            nearest = Nearest(near, share, self._store.words() if share < 1 else None)
            return query, collect(index, self.modules, query, live, near, limit), nearest

        return self.use(look_up)

    def defining(self, name: str) -> list[tuple[str, Chunk]]:
        """The chunks that define exactly this name, each with its file."""
        stored = self.use(lambda index: index.defining(name, 50)).values()
        self.workspace.finds_unsaved(path for path, _ in stored)
        live = self._live(self.workspace.unsaved_paths)
        return [pair for pair in stored if pair[0] not in live and self._is_there(pair[0])] + [
            (entry.path, entry.chunk)
            for read in live.values()
            for entry in read.entries
            if name in entry.chunk.names.split()
        ]

    def holding(self, term: str) -> list[str]:
        """The files that may hold a term."""
        stored = self.use(lambda index: index.files_holding(term))
        return list(dict.fromkeys([*self.workspace.unsaved_paths, *stored]))

    def use(self, work: Callable[[Index], T]) -> T:
        def fresh(index: Index) -> T:
            if self.unread is None or index.is_empty():  # the second, if it was just rebuilt
                self.unread = self._store.refresh(index, self.workspace, self._go_on)
            return work(index)

        return self._store.use(fresh)

    def _live(self, paths: list[str]) -> dict[str, FileEntries]:
        for path in paths:
            if path not in self._read:
                self._read[path] = read_entries(self.workspace, path)
        return {path: self._read[path] for path in paths}

    def _is_there(self, path: str) -> bool:
        """The watcher lags a little, and a file that has just been hidden must not show."""
        try:
            return self.workspace.exists(self.workspace.locate(path))
        except ToolError:
            return False
