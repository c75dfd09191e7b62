"""Lays a gap out in a model's fill-in-the-middle tokens."""

from functools import lru_cache

from deskmate.engine.messages import Gap
from deskmate.engine.vocabulary import Vocabulary


class InfillPrompts:
    """Other files, the prefix, the suffix, and then what was typed, as the start of the middle.

    So typing only appends. The usual layout has it in the prefix, before all of the suffix.
    """

    def __init__(self, vocabulary: Vocabulary, room: int) -> None:
        assert vocabulary.infill
        self._marks, self._room = vocabulary.infill, room
        self._encode = lru_cache(maxsize=32)(vocabulary.encode_within)

    def tokens(self, gap: Gap) -> tuple[list[int], list[int]]:
        """The part that typing leaves alone, and the part that was typed."""
        marks, encode, share = self._marks, self._encode, self._room // 4
        files: list[int] = []
        if marks.separator is None:
            prefix = encode(gap.files_as_text()) + encode(gap.prefix)
        else:
            prefix = encode(gap.prefix)
            files = [] if marks.repository is None else [marks.repository, *encode("project\n")]
            for name, text in (*gap.files, (gap.name, "")):
                files += [marks.separator, *encode(f"{name}\n{text}")]
        # The server's budgets are in characters, and some scripts take many tokens for each.
        suffix, typed = encode(gap.suffix)[:share], self._typed(gap.typed)[-2 * share :]
        left = self._room - len(suffix) - len(typed)
        files = files if len(files) + len(prefix) <= left else []
        body = [marks.prefix, *prefix[-left:], marks.suffix, *suffix, marks.middle]
        return [*marks.start, *files, *body], typed

    def _typed(self, text: str) -> list[int]:
        """The last space of an indent belongs to the token of the word after it."""
        end = len(text) - text.endswith((" ", "\t"))
        return self._encode(text[:end]) + self._encode(text[end:])
