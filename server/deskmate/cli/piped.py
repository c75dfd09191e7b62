"""Reads what is piped into a command, and does not wait for ever on a pipe that is merely open."""

import os
import queue
import sys
import threading
from typing import BinaryIO

from deskmate.cli.printing import warn
from deskmate.stdio import take_input

_FIRST_SECONDS, _LATER_SECONDS = 2, 20
_HALF_OF_THE_MOST = 400_000  # bytes


def read_piped(*, waits: bool) -> str:
    """With `waits`, until the pipe is closed."""
    if sys.stdin is None or (sys.stdin.isatty() and not waits):
        return ""
    pieces, data, left_out = queue.SimpleQueue[bytes](), bytearray(), 0
    threading.Thread(target=_forward, args=(take_input(), pieces), daemon=True).start()
    seconds = _FIRST_SECONDS
    try:
        while piece := pieces.get(timeout=None if waits else seconds):
            data += piece
            seconds, excess = _LATER_SECONDS, max(len(data) - 2 * _HALF_OF_THE_MOST, 0)
            del data[_HALF_OF_THE_MOST : _HALF_OF_THE_MOST + excess]
            left_out += excess
    except queue.Empty:
        warn(
            f"Standard input was silent for {seconds} s. To wait for it, end the command with `-`."
        )
    if left_out:
        warn(f"{left_out:,} bytes from the middle of standard input were left out.")
    return data.decode("utf-8-sig", errors="replace")


def _forward(stream: BinaryIO, pieces: queue.SimpleQueue[bytes]) -> None:
    """Not through the stream, whose lock a blocked thread would still hold at the exit."""
    try:
        while piece := os.read(stream.fileno(), 2**16):
            pieces.put(piece)
    except OSError:  # as under nohup, where it is open for writing only
        pass
    stream.close()
    pieces.put(b"")
