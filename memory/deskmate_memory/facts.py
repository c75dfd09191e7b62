"""What the user asked to have remembered, for all threads of a workspace."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deskmate_memory.database import transaction
from deskmate_memory.subjects import same_subject
from deskmate_memory.words import telling


@dataclass(frozen=True)
class Fact:
    number: int
    text: str


class Facts:
    def __init__(self, file: Path) -> None:
        self._file = file

    def all(self) -> list[Fact]:
        """Those that hold, the oldest first."""
        return self._where("replaced_by IS NULL")

    def replaced_by(self, fact: Fact) -> list[Fact]:
        """They are kept only so that they can still be forgotten."""
        return self._where(f"replaced_by = {fact.number}")

    def forgotten(self, facts: Sequence[Fact]) -> list[Fact]:
        stored = {fact.number for fact in self._where("TRUE")}
        return [fact for fact in facts if fact.number not in stored]

    def add(self, text: str) -> list[Fact]:
        """Returns the facts that it replaces."""
        with transaction(self._file, write=True) as database:
            rows = database.execute("SELECT id, text FROM facts WHERE replaced_by IS NULL")
            replaced = [Fact(*row) for row in rows if same_subject(row[1], text)]
            insert = "INSERT INTO facts VALUES (NULL, ?, ?, NULL)"
            number = database.execute(insert, [text, time.time()]).lastrowid
            database.executemany(
                "UPDATE facts SET replaced_by = ? WHERE ? IN (id, replaced_by)",
                [(number, fact.number) for fact in replaced],
            )
        return [fact for fact in replaced if fact.text != text]

    def named(self, words: str) -> list[Fact]:
        """By number, by their whole text, or by words that they hold."""
        # A number that is out of date must not match another fact's words.
        wanted = set() if re.fullmatch(r"#\d+|\d\d?", words) else set(telling(words))
        for facts in (self.all(), self._where("replaced_by IS NOT NULL")):
            exact = [f for f in facts if words.removeprefix("#") in (str(f.number), f.text)]
            if found := exact or [f for f in facts if wanted and wanted <= set(telling(f.text))]:
                return found
        return []

    def _where(self, condition: str) -> list[Fact]:
        with transaction(self._file) as database:
            rows = database.execute(f"SELECT id, text FROM facts WHERE {condition} ORDER BY id")
            return [Fact(*row) for row in rows]
