"""What the user asked to have remembered, for all threads of a workspace."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deskmate_memory.database import transaction
from deskmate_memory.words import are_alike, telling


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

    def replaced_by(self, facts: Sequence[Fact]) -> list[Fact]:
        """Release 0.1.0 replaced facts, and kept the old ones so that they can be forgotten."""
        return self._where(f"replaced_by IN ({', '.join(str(fact.number) for fact in facts)})")

    def forgotten(self, facts: Sequence[Fact]) -> list[Fact]:
        stored = {fact.number for fact in self._where("TRUE")}
        return [fact for fact in facts if fact.number not in stored]

    def add(self, text: str) -> list[Fact]:
        """Removes none. Returns the older facts that are worded much like it."""
        with transaction(self._file, write=True) as database:
            rows = database.execute("SELECT id, text FROM facts WHERE replaced_by IS NULL")
            older = [Fact(*row) for row in rows]
            if text not in (fact.text for fact in older):
                database.execute("INSERT INTO facts VALUES (NULL, ?, ?, NULL)", [text, time.time()])
        return [fact for fact in older if fact.text != text and are_alike(fact.text, text)]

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
