"""What the user asked to have remembered, for all threads of a workspace."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from deskmate_memory.database import transaction
from deskmate_memory.words import telling

_NOISE = frozenset("the a an our my now new actually currently instead please again".split())  # noqa: SIM905
_POLARITY = frozenset("always never not no don't do longer anymore stop".split())  # noqa: SIM905
_LINKS = frozenset(
    """is = use run listen live go goes deploy prefer indent answer reply write target has have
    call expire start""".split()  # noqa: SIM905
)
_QUALIFIERS = {"for", "when", "if", "unless", "except"}


@dataclass(frozen=True)
class Fact:
    number: int
    text: str


class Facts:
    def __init__(self, file: Path) -> None:
        self._file = file

    def all(self) -> list[Fact]:
        """The oldest first."""
        with transaction(self._file) as database:
            return [
                Fact(*row) for row in database.execute("SELECT id, text FROM facts ORDER BY id")
            ]

    def add(self, text: str) -> list[Fact]:
        """Returns the facts that it replaces."""
        with transaction(self._file, write=True) as database:
            facts = [Fact(*row) for row in database.execute("SELECT id, text FROM facts")]
            replaced = [fact for fact in facts if same_subject(fact.text, text)]
            database.executemany("DELETE FROM facts WHERE id = ?", [(f.number,) for f in replaced])
            database.execute("INSERT INTO facts VALUES (NULL, ?, ?)", [text, time.time()])
        return [fact for fact in replaced if fact.text != text]

    def named(self, words: str) -> list[Fact]:
        """By number, by their whole text, or by words that they hold."""
        facts, wanted = self.all(), set(telling(words))
        exact = [f for f in facts if words.removeprefix("#") in (str(f.number), f.text)]
        return exact or [fact for fact in facts if wanted and wanted <= set(telling(fact.text))]


def same_subject(old: str, new: str) -> bool:
    """Whether two statements differ only in their value. In doubt they do not, and both stay."""
    first, second = _frame(old), _frame(new)
    if [w for w in first if w not in _POLARITY] == [w for w in second if w not in _POLARITY]:
        return True
    head = list(os.path.commonprefix([first, second]))
    rests = [words[len(head) :] for words in (first, second)]
    tail = list(os.path.commonprefix([rest[::-1] for rest in rests]))
    values = [rest[: len(rest) - len(tail)] for rest in rests]
    link = next((index for index, word in enumerate(head) if word in _LINKS), None)
    if link is None or not all(values):
        return False
    subject = [word for word in head + tail if word not in _LINKS | _POLARITY]
    after_link = head[link + 1 :] + values[0] + values[1]
    return (
        bool(telling(" ".join(subject)) or head[link] not in ("is", "use", "has", "have", "prefer"))
        and not _has_digit(head[link + 1 :])
        and _has_digit(values[0]) == _has_digit(values[1])
        and _QUALIFIERS.isdisjoint(after_link)
        and max(map(len, values)) <= 3
    )


def _frame(text: str) -> list[str]:
    text = re.sub(
        r"\b(are|should be|must be|(has |was )?(changed|moved) to)\b|: ", " is ", text.lower()
    )
    said = [word.strip(".,;!\"'`") for word in text.split()]
    return [
        w[:-1] if w[:-1] in _LINKS and w[-1] == "s" else w for w in said if w and w not in _NOISE
    ]


def _has_digit(words: list[str]) -> bool:
    return any(character.isdigit() for word in words for character in word)
