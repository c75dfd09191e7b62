"""One workspace's indexes, for as long as a process lives."""

import functools
import hashlib
import threading
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

from langchain_core.embeddings import Embeddings

from deskmate_tools.errors import ToolError
from deskmate_tools.search.cache import Cache
from deskmate_tools.search.entries import digest, gist
from deskmate_tools.search.imports import Modules
from deskmate_tools.search.index import FORMAT, SCHEMA, GoOn, Index
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.vectors import Vectors
from deskmate_tools.search.word_vectors import WordVectors
from deskmate_tools.syntax import language_of
from deskmate_tools.watcher import Watcher
from deskmate_tools.workspace import Listing, Workspace

_BATCH = 8

T = TypeVar("T")


class IndexStore:
    def __init__(self, root: Path, folder: Path) -> None:
        self._stem = folder / hashlib.sha256(bytes(root.resolve())).hexdigest()[:16]
        self._cache = Cache(Path(f"{self._stem}-{FORMAT}.sqlite"), SCHEMA)
        self._refreshing = threading.Lock()
        self._left: set[str] | None = None
        self._modules = Listing([], [], True), Modules([])
        self._embedded_by = ""
        self.watcher: Watcher | None = None
        self.vectors: Vectors | None = None
        self.words: Callable[[], WordVectors | None] = lambda: None

    def embed_with(
        self,
        embeddings: Embeddings | None,
        name: str,
        words: Callable[[], WordVectors | None] = lambda: None,
    ) -> None:
        if name != self._embedded_by:
            self.words = functools.cache(words)
            file = Path(f"{self._stem}-{digest(name):x}.vectors")
            self.vectors = Vectors(file, embeddings) if embeddings else None
            self._embedded_by = name

    def use(self, work: Callable[[Index], T]) -> T:
        return self._cache.use(lambda database: work(Index(database)))

    def refresh(self, index: Index, workspace: Workspace, go_on: GoOn) -> int:
        """Returns how many files there was no time for."""
        while not self._refreshing.acquire(timeout=0.05):
            if not go_on(0, 1):
                return 1
        try:
            listing, changed = self.watcher.take() if self.watcher else (None, None)
            left, self._left = self._left, None  # so that after a failure, all are checked
            suspects = None if changed is None or left is None else changed | left
            unread = index.refresh(workspace.on_disk(listing), suspects, go_on)
            self._left = set(unread) if listing else None
            return len(unread)
        finally:
            self._refreshing.release()

    def modules(self, listing: Listing) -> Modules:
        if listing != self._modules[0]:
            self._modules = listing, Modules(filter(language_of, listing.paths))
        return self._modules[1]

    def fill_vectors(self, workspace: Workspace, first: Collection[str], go_on: GoOn) -> None:
        """Embeds the chunks that have no vector: those of `first`, then source, docs and tests."""
        if (vectors := self.vectors) is None:
            return
        wanted, have = self.use(lambda index: dict(index.digests())), vectors.stored()
        # Another branch's text is kept, since it may well come back.
        if len(gone := have - wanted.keys()) > max(len(wanted), 1000):
            vectors.remove(gone)
        missing, kinds = wanted.keys() - have, list(Kind)
        paths = sorted(
            {wanted[each] for each in missing},
            key=lambda path: (path not in first, kinds.index(kind_of(path)), path.count("/"), path),
        )
        done = 0
        for path in paths:
            texts = [(d, text) for d, text in self._gists(workspace, path) if d in missing]
            for start in range(0, len(texts), _BATCH):
                batch = dict(texts[start : start + _BATCH])
                if not go_on(min(done, len(missing)), len(missing)) or not vectors.add(batch):
                    return
                done += len(batch)

    def _gists(self, workspace: Workspace, path: str) -> list[tuple[int, str]]:
        try:
            lines = workspace.on_disk().lines(path)
        except ToolError:  # gone since it was indexed
            return []
        entries = self.use(lambda index: index.entries("path", [path]))
        return [(digest(text), text) for text in (gist(entry.chunk, lines) for entry in entries)]
