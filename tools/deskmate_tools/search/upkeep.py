"""Keeps a workspace's indexes current between requests."""

import contextlib
import threading
from collections.abc import Callable, Collection, Iterator
from functools import partial

from deskmate_tools.search.store import IndexStore
from deskmate_tools.watcher import Watcher
from deskmate_tools.workspace import Workspace

_QUIET_SECONDS = 1.0


class Upkeep:
    """Works only while no request is being served."""

    def __init__(
        self, store: IndexStore, view: Callable[[], Workspace], warn: Callable[[str], None]
    ) -> None:
        self._store, self._view, self._warn = store, view, warn
        self._due, self._closed = threading.Event(), threading.Event()
        self._requests = 0
        self._open_files: Collection[str] = ()
        store.watcher = self._watcher = Watcher(view, self._due.set, warn)
        threading.Thread(target=self._run, daemon=True).start()

    @contextlib.contextmanager
    def paused(self, open_files: Collection[str]) -> Iterator[None]:
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1
            self._open_files = open_files
            self._watcher.start()  # no sooner, or its walks would slow the first request's own
            self._due.set()

    def close(self) -> None:
        self._closed.set()
        self._due.set()
        self._watcher.close()

    def _may_work(self, done: int = 0, total: int = 0) -> bool:
        return not self._requests and not self._closed.is_set()

    def _run(self) -> None:
        while self._due.wait():
            self._due.clear()
            if self._closed.wait(_QUIET_SECONDS):
                return
            if self._may_work():
                store, view = self._store, self._view()
                try:
                    if self._watcher.listing is None and self._watcher.is_running:
                        continue  # it is walking, and says when it has the files
                    store.use(partial(store.refresh, workspace=view, go_on=self._may_work))
                    store.fill_vectors(view, self._open_files, self._may_work)
                except Exception as error:  # the embeddings are someone else's, errors and all
                    self._warn(f"Indexing in the background stopped: {error}")
