"""Chunks' embeddings, kept by the digest of their text so that none is computed twice."""

import sqlite3
import threading
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from langchain_core.embeddings import Embeddings

from deskmate_tools.search.cache import Cache
from deskmate_tools.search.terms import plain_words

_SCHEMA = """CREATE TABLE IF NOT EXISTS vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest INT UNIQUE, vector BLOB);"""
_BLOCK = 2048
_UNRELATED = 0.25  # a cosine under this is chance


class Vectors:
    """One byte a dimension, on disk and in memory. An empty embedding stands for a failure."""

    def __init__(self, file: Path, embeddings: Embeddings) -> None:
        self._cache, self._embeddings = Cache(file, _SCHEMA), embeddings
        self._lock = threading.Lock()
        self._last_row = 0
        self._digests = np.empty(0, np.int64)
        self._matrix = np.empty((0, 0), np.int8)
        self._lengths = np.empty(0, np.float32)

    def stored(self) -> set[int]:
        return self._cache.use(lambda db: {d for (d,) in db.execute("SELECT digest FROM vectors")})

    def add(self, texts: Mapping[int, str]) -> bool:
        """False if they could not be embedded."""

        def lacks(database: sqlite3.Connection) -> list[int]:  # another server may have got there
            query = "SELECT 1 FROM vectors WHERE digest = ?"
            return [digest for digest in texts if not database.execute(query, [digest]).fetchone()]

        if wanted := self._cache.use(lacks):
            vectors = np.array(
                self._embeddings.embed_documents([plain_words(texts[d]) for d in wanted])
            )
            if not vectors.size:
                return False
            scaled = vectors * 127 / np.abs(vectors).max(axis=1, keepdims=True).clip(1e-9)
            rows = list(zip(wanted, map(bytes, scaled.round().astype(np.int8)), strict=True))
            self._write("INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?)", rows)
        return True

    def remove(self, digests: Collection[int]) -> None:
        self._write("DELETE FROM vectors WHERE digest = ?", [(digest,) for digest in digests])

    def _write(self, statement: str, rows: Collection[tuple[object, ...]]) -> None:
        self._cache.use(lambda database: database.executemany(statement, rows).connection.commit())

    def nearest(self, text: str, count: int) -> tuple[dict[int, float], int]:
        """The closest digests with their cosines, and how many vectors there are."""
        with self._lock:
            self._cache.use(self._load_new)
            digests, matrix, lengths = self._digests, self._matrix, self._lengths
        query = np.array(
            self._embeddings.embed_query(plain_words(text)) if len(digests) else [], np.float32
        )
        if not query.size:
            return {}, 0
        blocks = range(0, len(matrix), _BLOCK)
        dots = np.concatenate([matrix[i : i + _BLOCK].astype(np.float32) @ query for i in blocks])
        cosines = dots / lengths / (np.linalg.norm(query) or 1)
        best = np.argpartition(-cosines, min(count, len(cosines) - 1))[:count]
        found = {int(digests[i]): float(cosines[i]) for i in best if cosines[i] > _UNRELATED}
        return found, len(digests)

    def _load_new(self, database: sqlite3.Connection) -> None:
        [(last,)] = database.execute("SELECT coalesce(max(id), 0) FROM vectors")
        if last < self._last_row:  # the file was made again
            self._last_row, self._digests, self._lengths = 0, self._digests[:0], self._lengths[:0]
        query = "SELECT digest, vector FROM vectors WHERE id > ? AND id <= ?"
        if rows := database.execute(query, [self._last_row, last]).fetchall():
            new = np.frombuffer(b"".join(row[1] for row in rows), np.int8).reshape(len(rows), -1)
            self._matrix = np.concatenate([self._matrix, new]) if len(self._digests) else new
            self._digests = np.append(self._digests, [row[0] for row in rows])
            squares = np.einsum("ij,ij->i", new, new, dtype=np.float32)
            self._lengths = np.append(self._lengths, np.sqrt(squares).clip(1))
        self._last_row = last
