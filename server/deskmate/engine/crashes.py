"""Remembers the plans that killed an engine: llama.cpp aborts on some failures of a device."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_KEPT_SECONDS = 24 * 3600  # the cause may have been another program's use of the GPU


@dataclass(frozen=True)
class Crashes:
    file: Path

    def known(self) -> list[str]:
        with contextlib.suppress(OSError):
            if time.time() - self.file.stat().st_mtime < _KEPT_SECONDS:
                return self.file.read_text("utf-8").splitlines()
        return []

    @contextlib.contextmanager
    def watching(self, attempt: str) -> Iterator[None]:
        """The attempt stays listed only if the process dies in it."""
        earlier = self.known()
        self.file.write_text("\n".join([*earlier, attempt]), "utf-8")
        try:
            yield
        finally:
            self.file.write_text("\n".join(earlier), "utf-8")
