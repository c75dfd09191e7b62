"""Flash attention makes a CPU read faster and write slower. A trial tells which wins a turn."""

import contextlib
import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from deskmate.engine.context import Context, Interrupted

TRIAL_WINDOW = 1280
_CACHED, _READ, _WRITTEN, _TIMED = 384, 640, 32, 8
"""Tokens: the instructions', a usual question's, its answer's, and those really written."""


@dataclass(frozen=True)
class Attention:
    """What the trial found for one model, with one number of threads, on one installation."""

    file: Path

    @classmethod
    def of(cls, engines: Path, *identity: object) -> "Attention":
        return cls(engines / f"{hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]}.flash")

    @property
    def is_flash(self) -> bool | None:
        """None before a trial."""
        try:
            return self.file.read_text("utf-8") == "on"
        except OSError:
            return None

    def try_both(self, new_context: Callable[[bool], Context], interrupted: Interrupted) -> None:
        """They take turns batch by batch, so that other programs slow both alike."""
        seconds = {False: 0.0, True: 0.0}
        with contextlib.ExitStack() as stack:
            both = {
                flash: stack.enter_context(contextlib.closing(new_context(flash)))
                for flash in seconds
            }
            size = both[False].batch
            steps = [(size, 0.0)] * (_CACHED // size) + [(size, 1.0)] * (_READ // size)
            for count, weight in steps + [(1, _WRITTEN / _TIMED)] * _TIMED:
                for flash, context in both.items():
                    started = time.perf_counter()
                    context.evaluate(range(count), interrupted)
                    seconds[flash] += weight * (time.perf_counter() - started)
        self.file.write_text("on" if seconds[True] < seconds[False] else "off", "utf-8")
