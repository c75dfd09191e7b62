"""Which files get completions and may be context: those that search may look at."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from deskmate.completion.cursor import Buffer
from deskmate_tools.errors import ToolError
from deskmate_tools.hidden import IGNORE_FILE, HiddenPaths, holds_private_key, is_secret
from deskmate_tools.workspace import Listing, Workspace


class Access:
    """Asked for each keystroke, so an answer is kept until an ignore file changes."""

    def __init__(self, own: Sequence[Path]) -> None:
        self._own = own
        self._judge = lru_cache(maxsize=256)(self._reason)

    def refusal(self, buffer: Buffer) -> str | None:
        if holds_private_key(buffer.text):
            return "This file holds a private key."
        return self.path_refusal(buffer.path, buffer.folder) if buffer.path else None

    def path_refusal(self, path: Path, folder: Path | None) -> str | None:
        try:
            # A link is hidden if either its own name or its target's is.
            spellings = {path.parent.resolve() / path.name, path.resolve()}
            reasons = (self._judge(each, folder, _stamps(each)) for each in spellings)
            reason = next(filter(None, reasons), None)
        except (ToolError, OSError, RuntimeError) as error:
            return str(error)
        return reason and f"This file {reason}."

    def _reason(self, path: Path, folder: Path | None, _stamps: object) -> str | None:
        root = folder.resolve() if folder else None
        if root is None or not path.is_relative_to(root):
            if is_secret(path):
                return "looks like a secret"
            if any(path.is_relative_to(own.resolve()) for own in self._own):
                return "is one of Deskmate's own files"
            root = HiddenPaths(path.parent, ()).top
        name = path.relative_to(root).as_posix()
        if reason := HiddenPaths(root, [own.resolve() for own in self._own]).reason(name):
            return reason
        # A file that is not saved yet goes by its folder.
        there = next(each for each in (path, *path.parents) if each.exists())
        if there.is_symlink() or not there.is_relative_to(root) or there == root:
            return None
        name = there.relative_to(root).as_posix()
        found = Workspace(root, own=self._own).relisted(Listing([], [], True), [name])
        is_listed = name in found.paths or name in found.folders
        return None if is_listed else "is ignored by git, or is a dependency"


def _stamps(path: Path) -> tuple[object, ...]:
    names = (f"{folder}/{name}" for folder in path.parents for name in (IGNORE_FILE, ".gitignore"))
    return (path.exists(), *map(stamp, names))


def stamp(file: str | Path) -> tuple[int, int] | None:
    """Changes when the file does."""
    try:
        status = os.stat(file)  # noqa: PTH116  (several times quicker)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
