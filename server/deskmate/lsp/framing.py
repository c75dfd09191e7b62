"""Keeps a message that is too large from ever being held in memory."""

import json
import re
from typing import BinaryIO

MAX_MESSAGE_BYTES = 128 * 2**20

_PIECE = 2**20
_ID = re.compile(rb'"id"\s*:\s*(\d{1,15}|"[\w-]{1,64}")\s*[,}]')


class LimitedInput:
    """What pygls reads of a stream. In place of such a message it gets the reason to refuse it."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.readline = stream, stream.readline

    def read(self, size: int) -> bytes:
        if size <= MAX_MESSAGE_BYTES:
            return self._stream.read(size)
        ends = b""
        while size and (piece := self._stream.read(min(size, _PIECE))):
            size -= len(piece)
            ends = (ends[:100] or piece[:100]) + (ends[100:] + piece)[-100:]
        found = _ID.search(ends)
        refusal = f"The message is larger than {MAX_MESSAGE_BYTES // 2**20} MB."
        return json.dumps({"id": found and json.loads(found[1]), "refusal": refusal}).encode()
