"""Finds the earlier turns that a question needs, by their words and by their meaning.

The work is bounded, so a thread of ten thousand turns is as quick as one of a hundred.
"""

import json
import math
import re
import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from langchain_core.embeddings import Embeddings

from deskmate_memory.database import transaction
from deskmate_memory.records import StoredTurn
from deskmate_memory.words import asks_nothing, telling

_MOST_WORDS, _MOST_FOUND = 24, 8
_TURNS_A_WORD = 60
_LATEST_BY_MEANING = 1000
_ENOUGH_WORDS, _CLOSE = 0.5, 0.5
_NEAR_THE_BEST = 0.75


@dataclass(frozen=True)
class Recalled:
    thread_id: int
    thread: str
    number: int
    turn: StoredTurn


@dataclass(frozen=True)
class Recall:
    file: Path
    embeddings: Embeddings | None = None
    model: str = ""
    """Names the embeddings, since another model's vectors cannot be compared."""

    def find(self, question: str, thread: str, *, elsewhere: bool = False) -> list[Recalled]:
        """In `thread`, or `elsewhere` in the workspace. The best first."""
        with transaction(self.file) as database:
            row = database.execute("SELECT id FROM threads WHERE name = ?", [thread]).fetchone()
            if not row and not elsewhere:
                return []
            owner = row[0] if row else 0
            scores = _by_words(database, telling(question), owner, elsewhere)
            vectors = database.execute(
                f"""SELECT turn, vector FROM vectors WHERE model = ?
                    AND thread {"!=" if elsewhere else "="} ? ORDER BY turn DESC LIMIT ?""",
                [self.model, owner, _LATEST_BY_MEANING],
            ).fetchall()
        close = self._by_meaning(question, vectors)
        fitting = {row for row in scores if scores[row] >= _ENOUGH_WORDS}
        fitting |= {row for row in close if close[row] >= _CLOSE}
        total = {row: scores.get(row, 0) + close.get(row, 0) / 2 for row in fitting}
        found = self._read(sorted(total, key=lambda row: (-total[row], -row))[:_MOST_FOUND])
        if not found:
            return []
        first, best = next(iter(found.items()))
        kept = {row: found[row] for row in found if total[row] >= _NEAR_THE_BEST * total[first]}
        if asks_nothing(best.turn.question):
            kept |= self._later_words_on(best, question, found)
        return list(kept.values())

    def _later_words_on(
        self, told: Recalled, question: str, found: dict[int, Recalled]
    ) -> dict[int, Recalled]:
        """What overtakes a statement is seldom worded as much like the question as that was.

        It may name only the old value: "We replaced Redis with Valkey".
        """
        asked, said = set(telling(question)), told.turn.question
        names = telling(" ".join(re.findall(r"(?<=\s)[A-Z\d]\S*", said)))
        rows = set[int]()
        with transaction(self.file) as database:
            for words in (telling(said), [name for name in names if name not in asked]):
                scores = _by_words(database, words, told.thread_id, elsewhere=False)
                rows |= {row for row in scores if scores[row] >= _ENOUGH_WORDS}
        near = found | self._read(sorted(rows)[-_MOST_FOUND:])
        return {
            row: each
            for row, each in near.items()
            if each.thread_id == told.thread_id and each.number > told.number
            if asks_nothing(each.turn.question)
        }

    def _read(self, rows: list[int]) -> dict[int, Recalled]:
        with transaction(self.file) as database:
            stored = database.execute(
                """SELECT turns.id, thread, name, number, record FROM turns JOIN threads
                   ON thread = threads.id WHERE turns.id IN (SELECT value FROM json_each(?))""",
                [json.dumps(rows)],
            )
            found = {
                row: Recalled(owner, name, number, StoredTurn.model_validate_json(record))
                for row, owner, name, number, record in stored
            }
        return {row: found[row] for row in rows if row in found}

    def embed_missing(self, most: int) -> int:
        """Gives vectors to some of the latest turns that lack one. Returns to how many."""
        if self.embeddings is None:
            return 0
        with transaction(self.file) as database:
            rows = database.execute(
                """SELECT id, thread, record FROM turns WHERE id > (SELECT max(id) FROM turns) - ?
                   AND id NOT IN (SELECT turn FROM vectors WHERE model = ?)
                   AND EXISTS (SELECT 1 FROM said WHERE rowid = id) ORDER BY id DESC LIMIT ?""",
                [_LATEST_BY_MEANING, self.model, most],
            ).fetchall()
            turns = [StoredTurn.model_validate_json(record) for *_, record in rows]
        texts = [f"{turn.question[:400]}\n{turn.answer[:200]}" for turn in turns]
        vectors = np.array(self.embeddings.embed_documents(texts) if texts else [], np.float32)
        if not vectors.size:
            return 0
        with transaction(self.file, write=True) as database:
            database.executemany(  # unless the turn was deleted or changed meanwhile
                """INSERT OR REPLACE INTO vectors SELECT id, thread, ?, ? FROM turns
                   WHERE id = ? AND record = ?""",
                [
                    (self.model, (vector / np.linalg.norm(vector)).tobytes(), row[0], row[2])
                    for row, vector in zip(rows, vectors, strict=True)
                ],
            )
        return len(rows)

    def _by_meaning(self, question: str, rows: list[tuple[int, bytes]]) -> dict[int, float]:
        query = np.array(self.embeddings.embed_query(question) if rows and self.embeddings else [])
        if not query.size:
            return {}
        matrix = np.frombuffer(b"".join(vector for _, vector in rows), np.float32)
        cosines = matrix.reshape(len(rows), -1) @ (query / np.linalg.norm(query)).astype(np.float32)
        return dict(zip((row for row, _ in rows), cosines.tolist(), strict=True))


def _by_words(
    database: sqlite3.Connection, words: list[str], thread: int, elsewhere: bool
) -> dict[int, float]:
    """The share of the words' weight that each turn holds. Rare words weigh most."""
    scores, total = defaultdict[int, float](float), 0.0
    for word in words[:_MOST_WORDS]:
        rows = database.execute(
            "SELECT rowid FROM said WHERE said MATCH ? ORDER BY rowid DESC LIMIT ?",
            [f'words: "{word}" {"NOT" if elsewhere else "AND"} thread: t{thread}', _TURNS_A_WORD],
        ).fetchall()
        # A word that was never said counts, but less: the question may just be put differently.
        weight = math.log(_TURNS_A_WORD / len(rows) + 0.1) if rows else 2
        total += weight
        for (row,) in rows:
            scores[row] += weight
    return {row: score / total for row, score in scores.items()}
