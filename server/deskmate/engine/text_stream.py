"""Turns tokens' bytes into text that is safe to show: whole characters, and no stop sequence."""

import codecs
from collections.abc import Sequence


class TextStream:
    def __init__(self, stop: Sequence[str]) -> None:
        self._stop = [sequence for sequence in stop if sequence]
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
        self._held = ""
        self.stopped = False

    def feed(self, data: bytes) -> str:
        text = self._held + self._decoder.decode(data)
        if starts := [text.index(sequence) for sequence in self._stop if sequence in text]:
            self.stopped, self._held = True, ""
            return text[: min(starts)]
        cut = next(
            (i for i in range(len(text)) if any(s.startswith(text[i:]) for s in self._stop)),
            len(text),
        )
        self._held = text[cut:]
        return text[:cut]

    def flush(self) -> str:
        """What was held back for a stop sequence that never came."""
        return self._held
