"""Moves one database's threads and facts into another."""

import sqlite3
from pathlib import Path

from deskmate_memory.database import transaction
from deskmate_memory.records import StoredTurn
from deskmate_memory.threads import index_turn


def absorb(file: Path, other: Path) -> None:
    """The other is deleted once all of it is in. A thread whose name is taken gets another."""
    with transaction(other, write=True) as old, transaction(file, write=True) as database:
        owners = {}
        for thread, name, *rest in old.execute("SELECT * FROM threads ORDER BY id"):
            insert = "INSERT INTO threads VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
            owners[thread] = database.execute(insert, [_free(database, name), *rest]).lastrowid or 0
        for _, thread, number, created, record, key in old.execute("SELECT * FROM turns"):
            turn = StoredTurn.model_validate_json(record)
            recalled = tuple(owners[each] for each in turn.recalled_from if each in owners)
            turn = turn.model_copy(update={"recalled_from": recalled})
            values = [owners[thread], number, created, turn.model_dump_json(), key]
            row = database.execute("INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, ?)", values)
            index_turn(database, row.lastrowid or 0, owners[thread], turn)
        query = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'facts'"
        [(last,)] = database.execute(query)
        database.executemany(
            "INSERT INTO facts VALUES (?, ?, ?, ?)",
            old.execute("SELECT id + ?1, text, created, replaced_by + ?1 FROM facts", [last]),
        )
    for part in other.parent.glob(f"{other.name}*"):
        part.unlink(missing_ok=True)


def _free(database: sqlite3.Connection, name: str) -> str:
    while database.execute("SELECT 1 FROM threads WHERE name = ?", [name]).fetchone():
        name += " (moved)"
    return name
