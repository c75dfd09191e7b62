"""One shadow: made at first need, then only brought up to date, and removed with its owner."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock, Timeout

from deskmate.shadow.contents import Contents, Saved
from deskmate_tools.errors import ToolError
from deskmate_tools.syntax import language_of
from deskmate_tools.workspace import Workspace

_TICK_NANOSECONDS = 1000


class Shadow:
    """It is not thread-safe."""

    def __init__(self, folder: Path, *, is_exact: bool = False) -> None:
        """`folder` holds all shadows, those of other processes too.

        Unless it `is_exact`, code is in UTF-8 with no byte order mark, as language servers need.
        """
        self._is_exact = is_exact
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "sweeping"):
            _sweep(folder)
            self.home = Path(tempfile.mkdtemp(dir=folder)).resolve()
            """For what stands in for the workspace's surroundings. Only the user can read it."""
            self._in_use = _lock_of(self.home)
            self._in_use.acquire()
        self.root = self.home / "tree"
        self.root.mkdir()
        self._contents: dict[str, Saved | str] = {}
        self._clock = 0
        self._written: dict[str, int] = {}

    @property
    def written(self) -> Mapping[str, int]:
        """When each of its files was last written."""
        return self._written

    def close(self) -> None:
        self._in_use.release()
        shutil.rmtree(self.home, ignore_errors=True)

    def update(self, workspace: Workspace, contents: Contents) -> None:
        """Touches only the files that differ."""
        for name in self._contents.keys() - contents.keys():
            self._remove(name)
        for name, content in contents.items():
            if self._contents.get(name) == content:
                continue
            try:
                self._write(name, self._bytes_of(workspace, name, content))
                if self._is_exact and os.access(workspace.root / name, os.X_OK):
                    (self.root / name).chmod(0o755)
            except ToolError:  # it has just gone, or it holds a private key
                self._remove(name)
            self._contents[name] = content

    def text(self, name: str) -> str:
        return (self.root / name).read_bytes().decode(errors="replace")

    def _bytes_of(self, workspace: Workspace, name: str, content: Saved | str) -> bytes:
        if isinstance(content, str):
            return content.removeprefix("\ufeff").encode()
        path = workspace.locate(name)
        if language_of(name) and not self._is_exact:
            return workspace.on_disk().read(path).encode()
        return workspace.saved_bytes(path)

    def _write(self, name: str, data: bytes) -> None:
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        # Programs tell a change by this time, and the system's own can be the same for two writes.
        self._clock = max(time.time_ns(), self._clock + _TICK_NANOSECONDS)
        os.utime(file, ns=(self._clock, self._clock))
        self._written[name] = self._clock

    def _remove(self, name: str) -> None:
        """An empty folder goes too, since Python would take it for a package."""
        self._contents.pop(name, None)
        if self._written.pop(name, None) is None:
            return
        (self.root / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            for folder in Path(name).parents[:-1]:
                (self.root / folder).rmdir()


def _lock_of(home: Path) -> FileLock:
    return FileLock(home / "in-use", blocking=False, thread_local=False)


def _sweep(folder: Path) -> None:
    """Removes the shadows of processes that were killed."""
    for home in filter(Path.is_dir, folder.iterdir()):
        with contextlib.suppress(Timeout, OSError):
            with _lock_of(home):
                pass
            shutil.rmtree(home)
