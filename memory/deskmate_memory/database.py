"""Opens a workspace's database, at the current format."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from errno import EDQUOT, EFBIG, ENOSPC
from pathlib import Path

from pydantic import ValidationError

from deskmate_memory.errors import NewerFormatError, StoreError

_MIGRATIONS = (
    (
        """CREATE TABLE threads (
            id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, title TEXT NOT NULL,
            turns INT NOT NULL, updated REAL NOT NULL, cut TEXT NOT NULL DEFAULT '{}',
            summary TEXT NOT NULL DEFAULT '{}', erasures INT NOT NULL DEFAULT 0)""",
        """CREATE TABLE turns (
            id INTEGER PRIMARY KEY, thread INT NOT NULL, number INT NOT NULL, created REAL NOT NULL,
            record TEXT NOT NULL, key TEXT, UNIQUE (thread, number))""",
        "CREATE INDEX turns_by_key ON turns (key)",
        "CREATE VIRTUAL TABLE said USING fts5 (thread, words, tokenize = ascii)",
        """CREATE TABLE vectors (
            turn INTEGER PRIMARY KEY, thread INT NOT NULL, model TEXT NOT NULL, vector BLOB)""",
        "CREATE INDEX vectors_by_thread ON vectors (model, thread)",
        """CREATE TABLE facts (
            id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL, created REAL NOT NULL,
            replaced_by INT)""",
        """CREATE TABLE traces (
            id INTEGER PRIMARY KEY, thread TEXT NOT NULL UNIQUE, text TEXT NOT NULL)""",
    ),
    (
        # An outcome is recorded by this, also in a turn that has lost its key to forgetting.
        "CREATE INDEX turns_by_proposal ON turns (json_extract(record, '$.proposal.id'))",
        # Format 1 did not note which files a commit's diff showed, so that is not sent again.
        """UPDATE turns SET record = json_set(record, '$.versions', json('{".": "stale"}'))
           WHERE json_extract(record, '$.question') GLOB '/commit*'""",
        """UPDATE threads SET title = title || '…' WHERE length(title) = 80 AND title != name
           AND EXISTS (SELECT 1 FROM turns WHERE thread = threads.id AND number = 0
                       AND length(json_extract(record, '$.question')) > 80)""",
    ),
)
"""The statements that lead to each format version, from 1. Append only."""

_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextlib.contextmanager
def transaction(file: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    with _connection(file) as database:
        database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield database
        database.execute("COMMIT")


def overwrite_freed_space(file: Path) -> None:
    """Deleted text lives on in the search index's old segments and in the log, until this."""
    with _connection(file) as database:
        database.execute("INSERT INTO said (said) VALUES ('rebuild')")
        database.execute("VACUUM")
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@contextlib.contextmanager
def _connection(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not file.exists():
            file.touch(mode=0o600)
        with contextlib.closing(
            sqlite3.connect(file, timeout=10, isolation_level=None)
        ) as database:
            if (version := _version(database)) > len(_MIGRATIONS):
                raise NewerFormatError(f"{file} is from a newer Deskmate. Upgrade to use it.")
            database.execute("PRAGMA secure_delete = ON")
            if version < len(_MIGRATIONS):
                _migrate(database)
            yield database
    except (sqlite3.Error, OSError, ValidationError) as error:
        if isinstance(error, ValidationError) or _code(error) in _DAMAGED:
            raise StoreError(
                f"This workspace's memory was damaged, and is set aside as {_set_aside(file)}. "
                "A new one starts from here."
            ) from None
        is_full = _code(error) in _NO_ROOM or getattr(error, "errno", 0) in (ENOSPC, EDQUOT, EFBIG)
        cure = " Its disk is probably full: free some space, and try again." if is_full else ""
        raise StoreError(f"The memory in {file} cannot be used: {error}.{cure}") from None


def _code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", None) or 0) & 0xFF


def _migrate(database: sqlite3.Connection) -> None:
    # Two servers may both find a new file. One switching it to WAL is enough.
    with contextlib.suppress(sqlite3.OperationalError):
        database.execute("PRAGMA journal_mode = WAL")
    database.execute("BEGIN IMMEDIATE")
    for version in range(_version(database), len(_MIGRATIONS)):
        for statement in _MIGRATIONS[version]:
            database.execute(statement)
        database.execute(f"PRAGMA user_version = {version + 1}")
    database.execute("COMMIT")


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _set_aside(file: Path) -> Path:
    target = file.with_name(f"damaged-{time.time_ns()}-{file.name}")
    for part in list(file.parent.glob(f"{file.name}*")):
        part.rename(target.with_name(target.name + part.name.removeprefix(file.name)))
    return target
