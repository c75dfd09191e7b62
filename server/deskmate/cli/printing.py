"""A model's or a file's text, and a file's name, must not be able to drive the terminal."""

import re
import sys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return _CONTROL.sub("", text)


def warn(message: object) -> None:
    print(printable(str(message)), file=sys.stderr)
