"""Gives a request its view of the workspace and of the index."""

import asyncio
import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from deskmate.assistant.turn import Scope, SearchHit
from deskmate.errors import DeskmateError, UsageError
from deskmate.folders import Folders
from deskmate_tools.errors import ToolError
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.workspace import Workspace

Progress = Callable[[str, float | None], None]

_REPORT_SECONDS = 0.3


@contextlib.contextmanager
def searcher_for(
    scope: Scope, folders: Folders, progress: Progress, patience: float = math.inf
) -> Iterator[Searcher | None]:
    """Indexing runs in a thread. It stops after `patience` seconds, and when the block is left."""
    loop, left = asyncio.get_running_loop(), threading.Event()
    started = reported = 0.0

    def go_on(done: int, total: int) -> bool:
        nonlocal started, reported
        now = time.monotonic()
        if not done:
            started = reported = now
        if left.is_set() or now - started > patience:
            return False
        if now - reported > _REPORT_SECONDS:
            reported = now
            loop.call_soon_threadsafe(progress, "Indexing", done / total)
        return True

    try:
        if scope.root is None:
            yield None
        else:
            _check_folder(scope.root)
            yield Searcher(
                Workspace(scope.root, scope.unsaved, folders.own), folders.indexes, go_on
            )
    except ToolError as error:
        raise DeskmateError(str(error)) from None
    finally:
        left.set()


async def search(
    scope: Scope, folders: Folders, query: str, limit: int, progress: Progress
) -> list[SearchHit]:
    """Waits for the whole index, and needs no model."""
    with searcher_for(scope, folders, progress) as searcher:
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


def _check_folder(root: Path) -> None:
    if not root.is_dir():
        raise UsageError(f"The workspace {root} is not a folder.")
