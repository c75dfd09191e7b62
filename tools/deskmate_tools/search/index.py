"""The keyword index: every chunk's terms, in SQLite's FTS5."""

import contextlib
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from deskmate_tools.errors import ToolError
from deskmate_tools.search.chunks import Chunk, chunk_file
from deskmate_tools.search.terms import terms
from deskmate_tools.spans import split_lines
from deskmate_tools.workspace import Workspace

FORMAT = 1
"""Part of the file's name. Raise it when chunks, terms or tables change."""
MAX_INDEXED_BYTES = 2 * 2**20
_GENERATED = (".min.js", ".min.css", ".map", ".lock", "-lock.json", "-lock.yaml", ".svg", ".po")
_COMMIT_SECONDS = 0.5

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, stamp TEXT);
CREATE TABLE IF NOT EXISTS chunks (
    id INTEGER PRIMARY KEY, path TEXT, line INT, end_line INT, title TEXT, names TEXT, head INT);
CREATE INDEX IF NOT EXISTS chunks_by_path ON chunks (path);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (title, place, body, tokenize = ascii);
CREATE VIRTUAL TABLE IF NOT EXISTS frequencies USING fts5vocab (words, row);
"""


@dataclass(frozen=True)
class Entry:
    """A chunk, and the terms of its title, its path and each of its lines."""

    path: str
    chunk: Chunk
    title: str
    place: str
    body: str


def entries_of(workspace: Workspace, path: str) -> list[Entry]:
    """None for what is not text, or not written by a person."""
    if path.endswith(_GENERATED):
        return []
    try:
        text = workspace.read(workspace.locate(path))
    except ToolError:
        return []
    lines = split_lines(text)
    if len(text) > min(MAX_INDEXED_BYTES, 5000 + 1000 * len(lines)):
        return []
    place = " ".join(terms(path))
    return [
        Entry(
            path,
            chunk,
            " ".join(terms(chunk.title)),
            place,
            "\n".join(" ".join(terms(line)) for line in lines[chunk.line - 1 : chunk.end_line]),
        )
        for chunk in chunk_file(path, lines)
    ]


class Index:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    @classmethod
    @contextlib.contextmanager
    def open(cls, file: Path) -> Iterator["Index"]:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(file, timeout=30)) as database:
            database.executescript(_SCHEMA)
            yield cls(database)

    def refresh(self, workspace: Workspace, go_on: Callable[[int, int], bool]) -> int:
        """Reads the files that changed, while `go_on(done, total)`. Returns how many are left."""
        known = dict(self._database.execute("SELECT path, stamp FROM files"))
        stamps = {path: _stamp(workspace.root / path) for path in workspace.listing.paths}
        self._store(dict.fromkeys(known.keys() - stamps.keys(), ("", [])))
        changed = [path for path, stamp in stamps.items() if stamp != known.get(path, "")]
        changed.sort(key=lambda path: path.count("/"))  # if time runs out, the top is the best bet
        disk = workspace.on_disk()
        batch: dict[str, tuple[str, list[Entry]]] = {}
        left, committed = len(changed), time.monotonic()
        for path in changed:
            if not go_on(len(changed) - left, len(changed)):
                break
            batch[path] = stamps[path], entries_of(disk, path)
            left -= 1
            if time.monotonic() - committed > _COMMIT_SECONDS:
                self._store(batch)
                batch, committed = {}, time.monotonic()
        self._store(batch)
        return left

    def _store(self, files: dict[str, tuple[str, list[Entry]]]) -> None:
        """One short transaction, since other servers may share the index."""
        execute = self._database.execute
        with self._database:
            for path, (stamp, entries) in files.items():
                execute(
                    "DELETE FROM words WHERE rowid IN (SELECT id FROM chunks WHERE path = ?)",
                    [path],
                )
                execute("DELETE FROM chunks WHERE path = ?", [path])
                execute("DELETE FROM files WHERE path = ?", [path])
                if stamp:
                    execute("INSERT INTO files VALUES (?, ?)", [path, stamp])
                for entry in entries:
                    row = execute(
                        "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                        [path, *vars(entry.chunk).values()],
                    ).lastrowid
                    execute(
                        "INSERT INTO words (rowid, title, place, body) VALUES (?, ?, ?, ?)",
                        [row, entry.title, entry.place, entry.body],
                    )

    def size(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM chunks").fetchone()[0])

    def frequency(self, term: str) -> int:
        """How many chunks hold the term."""
        row = self._database.execute(
            "SELECT doc FROM frequencies WHERE term = ?", [term]
        ).fetchone()
        return int(row[0]) if row else 0

    def candidates(self, wanted: Sequence[str], limit: int) -> list[Entry]:
        rows = self._database.execute(
            """SELECT c.path, c.line, c.end_line, c.title, c.names, c.head, w.title, w.place, w.body
               FROM (SELECT rowid AS id FROM words WHERE words MATCH ?
                     ORDER BY bm25(words, 4, 1, 1) LIMIT ?) AS best
               JOIN chunks AS c ON c.id = best.id JOIN words AS w ON w.rowid = best.id""",
            [" OR ".join(f'"{term}"' for term in wanted), limit],
        )
        return [Entry(row[0], Chunk(*row[1:6]), *row[6:]) for row in rows]

    def names_starting(self, start: str, limit: int) -> dict[str, str]:
        """Definitions' names, the shortest first, each with a file that defines it."""
        rows = self._database.execute(
            """SELECT substr(names, 1, instr(names || ' ', ' ') - 1) AS name, min(path) FROM chunks
               WHERE head BETWEEN line AND end_line AND lower(substr(names, 1, ?)) = lower(?)
               GROUP BY name ORDER BY length(name) LIMIT ?""",
            [len(start), start, limit],
        )
        return dict(rows)

    def defining(self, name: str, limit: int = 20) -> list[tuple[str, Chunk]]:
        rows = self._database.execute(
            """SELECT path, line, end_line, title, names, head FROM chunks
               WHERE id IN (SELECT rowid FROM words WHERE words MATCH ?)
               AND instr(' ' || names || ' ', ?) LIMIT ?""",
            [f'"{"".join(terms(name)[:1])}"', f" {name} ", limit],
        )
        return [(row[0], Chunk(*row[1:])) for row in rows]


def _stamp(file: Path) -> str:
    try:
        status = file.stat()
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"
