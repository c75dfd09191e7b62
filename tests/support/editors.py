"""What the tests of the real editors share."""

import time
from pathlib import Path

EDITORS = Path(__file__).parents[2] / "editors"
PRICE = "def price(count):\n    unit = 3\n    tax = 1\n    return count * unit + tax\n"
TWO_HUNKS = PRICE.replace("3", "4").replace("+ tax", "- tax")
FIRST_HUNK = PRICE.replace("3", "4")


def eventually(look, wanted, seconds=40):
    """Waits until what `look` returns holds `wanted`."""
    deadline = time.monotonic() + seconds
    while wanted not in (seen := look()):
        assert time.monotonic() < deadline, f"{wanted!r} never came in:\n{seen}"
        time.sleep(0.05)
