"""The trace of the last turn, for each of the latest threads."""

from pathlib import Path

from deskmate_memory.database import transaction

_KEPT = 20


class Traces:
    def __init__(self, file: Path) -> None:
        self._file = file

    def keep(self, thread: str, text: str) -> None:
        with transaction(self._file, write=True) as database:
            database.execute("INSERT OR REPLACE INTO traces VALUES (NULL, ?, ?)", [thread, text])
            latest = "SELECT id FROM traces ORDER BY id DESC LIMIT ?"
            database.execute(f"DELETE FROM traces WHERE id NOT IN ({latest})", [_KEPT])

    def latest(self, thread: str) -> str | None:
        """That thread's, else the workspace's."""
        with transaction(self._file) as database:
            query = "SELECT text FROM traces ORDER BY thread = ? DESC, id DESC LIMIT 1"
            row = database.execute(query, [thread]).fetchone()
        return row[0] if row else None
