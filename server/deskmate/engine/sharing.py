"""Who gets the cores when engines share them: completion, then chat, then work that can wait."""

import contextlib
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import filelock

_LOOK_SECONDS, _CLAIM_SECONDS = 0.01, 0.06


class Cores:
    """A claim is a file's time, so it lapses by itself if its engine is killed."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._claim = folder, folder / "completing"
        self._looked = 0.0

    def claim(self) -> None:
        """Call it again and again, for as long as someone waits for a completion."""
        if self._is_time_to_look():
            with contextlib.suppress(OSError):
                self._claim.touch()

    def let_completion_pass(self, interrupted: Callable[[], bool]) -> None:
        if self._is_time_to_look():
            _wait_while(self._is_claimed, interrupted)

    def let_all_pass(self, interrupted: Callable[[], bool]) -> None:
        _wait_while(lambda: self._is_claimed() or self._is_chat_busy(), interrupted)

    def _is_time_to_look(self) -> bool:
        if is_time := time.monotonic() - self._looked > _LOOK_SECONDS:
            self._looked = time.monotonic()
        return is_time

    def _is_claimed(self) -> bool:
        try:
            return abs(time.time() - self._claim.stat().st_mtime) < _CLAIM_SECONDS
        except OSError:
            return False

    def _is_chat_busy(self) -> bool:
        with contextlib.suppress(filelock.Timeout):
            for file in self._folder.glob("*.busy"):
                with filelock.FileLock(file, timeout=0):
                    pass
            return False
        return True


def lower_priority() -> None:
    """Of this thread and the ones that it starts. Other systems would lower the whole process."""
    if sys.platform == "linux":
        os.nice(10)


def _wait_while(is_taken: Callable[[], bool], interrupted: Callable[[], bool]) -> None:
    while is_taken() and not interrupted():
        time.sleep(_LOOK_SECONDS)
