"""A SQLite file that holds nothing of worth: if it is damaged, it is made again."""

import contextlib
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from deskmate_tools.errors import ToolError

T = TypeVar("T")


@dataclass(frozen=True)
class Cache:
    file: Path
    schema: str

    def use(self, work: Callable[[sqlite3.Connection], T], *, may_rebuild: bool = True) -> T:
        try:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with contextlib.closing(sqlite3.connect(self.file, timeout=30)) as database:
                # Two servers may both find a new file. One switching it to WAL is enough.
                with contextlib.suppress(sqlite3.OperationalError):
                    database.execute("PRAGMA journal_mode = WAL")
                database.executescript(
                    f"PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000; {self.schema}"
                )
                return work(database)
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if not may_rebuild or code not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                fault = f"The search index {self.file} cannot be used: {error}."
                if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                    fault += " Its disk is probably full: free some space, and try again."
                raise ToolError(fault) from None
        for part in self.file.parent.glob(f"{self.file.name}*"):
            part.unlink(missing_ok=True)
        return self.use(work, may_rebuild=False)
