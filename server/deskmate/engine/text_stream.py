"""Turns tokens' bytes into text that is safe to show: whole characters, and no stop sequence."""

import codecs
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from deskmate.engine.messages import Text

_PIECE_SECONDS = 0.15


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


def in_fewer_pieces(
    events: Iterable[object], clock: Callable[[], float] = time.monotonic
) -> Iterator[object]:
    """Each piece of text costs the server and the editor time on cores that the model needs."""
    held, due = "", clock()
    for event in events:
        if isinstance(event, Text):
            held += event.text
            if clock() < due:
                continue
        if held:
            yield Text(held)
            held, due = "", clock() + _PIECE_SECONDS
        if not isinstance(event, Text):
            yield event
