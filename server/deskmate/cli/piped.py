"""Reads what is piped into a command, to its end."""

import contextlib
import os
import sys
import threading

from deskmate.cli.printing import warn
from deskmate.stdio import take_input

_QUIET_SECONDS = 2
_HALF_OF_THE_MOST = 400_000  # bytes


def read_piped(*, from_a_terminal: bool) -> str:
    if sys.stdin is None or (sys.stdin.isatty() and not from_a_terminal):
        return ""
    told = "Waiting for the end of standard input. To give it none, add `< /dev/null`."
    reminder = threading.Timer(_QUIET_SECONDS, warn, [told])
    reminder.daemon = True
    reminder.start()
    data, left_out = bytearray(), 0
    # Under nohup it is open for writing only.
    with take_input() as stream, contextlib.suppress(OSError):
        while piece := os.read(stream.fileno(), 2**16):
            data += piece
            excess = max(len(data) - 2 * _HALF_OF_THE_MOST, 0)
            del data[_HALF_OF_THE_MOST : _HALF_OF_THE_MOST + excess]
            left_out += excess
    reminder.cancel()
    if left_out:
        warn(f"{left_out:,} bytes from the middle of standard input were left out.")
    return data.decode("utf-8-sig", errors="replace")
