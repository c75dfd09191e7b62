"""Runs a confined command to its end, or to a limit."""

import contextlib
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from deskmate.shadow.sandbox.box import Box

MOST_PROCESSES = 256
MOST_WRITTEN = 2**30
"""To each throw-away folder."""
MOST_CACHED = 4 * 2**30
MOST_MEMORY = 4 * 2**30
MOST_OUTPUT = 8 * 2**20

_POLL_SECONDS, _DISK_SECONDS = 0.05, 1


@dataclass(frozen=True)
class Ended:
    output: str
    code: int
    seconds: float
    limit: str = ""
    """The one that it was stopped for, as in "it ran for over 60 s"."""
    is_out_of_time: bool = False


def run(command: Sequence[str], box: Box, seconds: float, watch: Callable[[bytes], None]) -> Ended:
    """`watch` is often given the end of the output so far, and may raise to stop the run."""
    began, output = time.monotonic(), bytearray()
    with subprocess.Popen(
        command,
        cwd=box.folder,
        env=box.environment,
        stdin=subprocess.PIPE if psutil.MACOS else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        assert process.stdout
        os.setpriority(os.PRIO_PROCESS, process.pid, 19)  # so that the editor stays quick
        gauge, limit, is_late = _Gauge(process.pid, box.writable), "", False
        try:
            while not limit:
                if select.select([process.stdout], [], [], _POLL_SECONDS)[0]:
                    if not (piece := os.read(process.stdout.fileno(), 2**20)):
                        break
                    output += piece
                watch(bytes(output[-500:]))
                is_late = time.monotonic() > began + seconds
                limit = f"it ran for over {seconds:g} s" if is_late else gauge.excess(len(output))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0 if limit else 1)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    text = output.decode(errors="replace")
    return Ended(text, process.returncode, time.monotonic() - began, limit, is_late)


class _Gauge:
    """The kernel's own limits do not bind root, and that of memory breaks Node and Go."""

    def __init__(self, pid: int, writable: Sequence[Path]) -> None:
        self._process, self._writable = psutil.Process(pid), writable
        self._most_memory = min(MOST_MEMORY, psutil.virtual_memory().total // 2)
        self._looked = self._weighed = time.monotonic()

    def excess(self, printed: int) -> str:
        if printed > MOST_OUTPUT:
            return f"it printed over {MOST_OUTPUT // 2**20} MB"
        if (now := time.monotonic()) < self._looked + _POLL_SECONDS:
            return ""
        self._looked = now
        family = self._process.children(recursive=True)
        if len(family) > MOST_PROCESSES:
            return f"it started over {MOST_PROCESSES} processes"
        if sum(map(_memory_of, family)) > self._most_memory:
            return f"it took over {self._most_memory // 2**20} MB of memory"
        if now > self._weighed + _DISK_SECONDS:
            self._weighed = now
            if sum(map(size_of, self._writable)) > MOST_CACHED:
                return f"it wrote over {MOST_CACHED // 2**30} GB"
        return ""


def size_of(folder: Path) -> int:
    size = 0
    for above, _, names in os.walk(folder):
        with contextlib.suppress(OSError):  # a file has just gone
            size += sum(os.lstat(f"{above}/{name}").st_size for name in names)
    return size


def _memory_of(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0
