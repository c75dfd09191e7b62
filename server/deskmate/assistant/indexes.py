"""Gives a request its view of the workspace and of the indexes."""

import asyncio
import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from deskmate.assistant.turn.request import Scope
from deskmate.assistant.turn.result import SearchHit
from deskmate.errors import DeskmateError, UsageError
from deskmate.folders import Folders
from deskmate.model.embeddings import LocalEmbeddings, open_embeddings
from deskmate.settings import load_settings
from deskmate.shadow.dependencies import dependency_folders
from deskmate_tools.dependencies import Dependencies
from deskmate_tools.errors import ToolError
from deskmate_tools.search.index import GoOn, Index
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.search.store import IndexStore
from deskmate_tools.search.upkeep import Upkeep
from deskmate_tools.workspace import Workspace

Progress = Callable[[str, float | None], None]

_REPORT_SECONDS = 0.3


@dataclass(frozen=True)
class IndexReport:
    files: int
    complete: bool
    skipped: dict[str, str]
    has_vectors: bool


class Indexes:
    """With `watch`, a workspace is kept current in the background from its first request on."""

    def __init__(
        self, folders: Folders, warn: Callable[[str], None] = lambda _: None, *, watch: bool = False
    ) -> None:
        self._folders, self._warn, self._watch = folders, warn, watch
        self._stores: dict[Path, IndexStore] = {}
        self._upkeep: dict[Path, Upkeep] = {}
        self._warned: set[str] = set()
        self._broken: set[str] = set()

    def close(self) -> None:
        for upkeep in self._upkeep.values():
            upkeep.close()

    @contextlib.contextmanager
    def searcher(
        self, scope: Scope, progress: Progress, patience: float = math.inf
    ) -> Iterator[Searcher | None]:
        """Indexing runs in a thread. It stops after `patience` seconds, and at the block's end."""
        if scope.root is None:
            yield None
            return
        if not scope.root.is_dir():
            raise UsageError(f"The workspace {scope.root} is not a folder.")
        store = self._store(root := scope.root.resolve())
        listing = store.watcher.listing if store.watcher else None
        workspace = Workspace(root, scope.unsaved, self._folders.own, listing)
        workspace.ask_editor = scope.ask_editor
        workspace.dependencies = Dependencies(lambda: dependency_folders(root), self._folders.own)
        workspace.bases = [base.resolve() for base in scope.bases] or workspace.bases
        workspace.neighbours = [
            Workspace(o, scope.unsaved, self._folders.own) for o in scope.others
        ]
        try:
            with contextlib.ExitStack() as stack:
                for upkeep in self._upkeep.values():
                    stack.enter_context(upkeep.paused(workspace.open_paths))
                go_on = stack.enter_context(_patiently(progress, "Indexing", patience))
                yield Searcher(workspace, store, go_on)
        except ToolError as error:
            raise DeskmateError(str(error)) from None

    def embeddings(self) -> LocalEmbeddings | None:
        """A fault here costs the vectors and one warning, and search goes on by words."""

        def give_up(name: str, error: Exception) -> None:
            self._broken.add(name)
            self._warn_once(f"Search goes by words alone. {error}")

        try:
            found = open_embeddings(load_settings(self._folders.settings), self._folders, give_up)
        except (DeskmateError, OSError) as error:
            give_up("", error)
            return None
        return found if found and found.name not in self._broken else None

    async def search(
        self, scope: Scope, query: str, limit: int, progress: Progress
    ) -> list[SearchHit]:
        """Waits for the whole keyword index, and needs no model."""
        with self.searcher(scope, progress) as searcher:
            hits = (await asyncio.to_thread(searcher.search, query, limit)).hits if searcher else []
        return [
            SearchHit(
                path=hit.path,
                line=hit.chunk.line,
                end_line=hit.chunk.end_line,
                score=round(hit.score, 3),
                title=hit.chunk.title,
            )
            for hit in hits
        ]

    async def complete(self, root: Path, progress: Progress) -> IndexReport:
        """Does at once all that would be done in the background."""
        with self.searcher(Scope(root), progress) as searcher:
            assert searcher is not None
            skipped = await asyncio.to_thread(searcher.use, Index.skipped)
            store, workspace = self._store(searcher.workspace.root), searcher.workspace
            with _patiently(progress, "Embedding", math.inf) as go_on:
                await asyncio.to_thread(store.fill_vectors, workspace, (), go_on)
        listing = workspace.listing
        return IndexReport(len(listing.paths), listing.complete, skipped, bool(self.embeddings()))

    def _store(self, root: Path) -> IndexStore:
        if root not in self._stores:
            self._stores[root] = store = IndexStore(root, self._folders.indexes)
            if self._watch:
                self._upkeep[root] = Upkeep(
                    store, lambda: Workspace(root, own=self._folders.own), self._warn_once
                )
        if embeddings := self.embeddings():
            self._stores[root].embed_with(embeddings, embeddings.name, embeddings.words)
        else:
            self._stores[root].embed_with(None, "")
        return self._stores[root]

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._warn(message)


@contextlib.contextmanager
def _patiently(progress: Progress, label: str, patience: float) -> Iterator[GoOn]:
    loop, left = asyncio.get_running_loop(), threading.Event()
    started = reported = 0.0

    def go_on(done: int, total: int) -> bool:
        nonlocal started, reported
        now = time.monotonic()
        if not started:
            started = reported = now
        if left.is_set() or now - started > patience:
            return False
        if now - reported > _REPORT_SECONDS:
            reported = now
            loop.call_soon_threadsafe(progress, label, done / total)
        return True

    try:
        yield go_on
    finally:
        left.set()
