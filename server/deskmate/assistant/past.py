"""Stored threads, as front ends show them."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from deskmate.assistant.turn import Citation, Step, Wire
from deskmate.errors import DeskmateError, UsageError
from deskmate.folders import Folders
from deskmate_memory.database import StoreError
from deskmate_memory.records import ThreadSummary
from deskmate_memory.threads import Threads


class PastTurn(Wire):
    question: str
    answer: str
    ending: str
    citations: list[Citation]
    steps: list[Step]


def list_threads(folders: Folders, root: Path | None) -> list[ThreadSummary]:
    with _store(folders, root) as threads:
        return threads.summaries()


def read_thread(folders: Folders, root: Path | None, name: str) -> list[PastTurn]:
    with _store(folders, root) as threads:
        turns = threads.turns(name).values()
    if not turns:
        raise UsageError(f"There is no thread `{name}` here. `deskmate threads` lists them.")
    return [
        PastTurn(
            question=turn.question,
            answer=turn.answer.strip(),
            ending=turn.ending,
            citations=[Citation(path=p, line=a, end_line=b) for p, a, b in turn.citations],
            steps=[Step(tool=step.tool, arguments=step.arguments) for step in turn.steps],
        )
        for turn in turns
    ]


@contextlib.contextmanager
def _store(folders: Folders, root: Path | None) -> Iterator[Threads]:
    try:
        yield Threads(folders.memory, root)
    except StoreError as error:
        raise DeskmateError(str(error)) from None
