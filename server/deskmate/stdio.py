"""Takes the standard streams for one reader or writer, so that nothing else can touch them."""

import os
import sys
from typing import BinaryIO


def take_input() -> BinaryIO:
    """Descriptor 0 reads nothing from now on.

    On Windows, a library that is loaded looks at it, and waits for as long as a thread reads it.
    """
    taken = os.fdopen(os.dup(0), "rb")
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    return taken


def take_output() -> BinaryIO:
    """Whatever else prints, in Python or in native code, goes to standard error from now on."""
    taken = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return taken
