"""Opens a workspace's database, at the current format."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

_MIGRATIONS = (
    (
        """CREATE TABLE threads (
            name TEXT PRIMARY KEY, title TEXT NOT NULL, turns INT NOT NULL, updated REAL NOT NULL,
            kept_from INT NOT NULL, whole_from INT NOT NULL)""",
        """CREATE TABLE turns (
            thread TEXT NOT NULL, number INT NOT NULL, created REAL NOT NULL, record TEXT NOT NULL,
            key TEXT, PRIMARY KEY (thread, number))""",
        "CREATE INDEX turns_by_key ON turns (key)",
    ),
)
"""The statements that lead to each format version, from 1. Append only."""

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class StoreError(Exception):
    """The message is for the user."""


@contextlib.contextmanager
def transaction(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not file.exists():
            file.touch(mode=0o600)
        with contextlib.closing(
            sqlite3.connect(file, timeout=10, isolation_level=None)
        ) as database:
            if _version(database) > len(_MIGRATIONS):
                raise StoreError(f"{file} was written by a newer Deskmate. Upgrade to use it.")
            # Two servers may both find a new file. One switching it to WAL is enough.
            with contextlib.suppress(sqlite3.OperationalError):
                database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA secure_delete = ON")
            database.execute("BEGIN IMMEDIATE")
            for version in range(_version(database), len(_MIGRATIONS)):
                for statement in _MIGRATIONS[version]:
                    database.execute(statement)
                database.execute(f"PRAGMA user_version = {version + 1}")
            yield database
            database.execute("COMMIT")
    except (sqlite3.Error, OSError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:
            raise StoreError(
                f"This workspace's memory was damaged, and is set aside as {_set_aside(file)}. "
                "Ask again to start a new one."
            ) from None
        raise StoreError(f"The memory in {file} cannot be used: {error}.") from None


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _set_aside(file: Path) -> Path:
    target = file.with_name(f"damaged-{time.time_ns()}-{file.name}")
    for part in list(file.parent.glob(f"{file.name}*")):
        part.rename(target.with_name(target.name + part.name.removeprefix(file.name)))
    return target
