"""Which files get completions and may be context: those that search may look at."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from deskmate.completion.cursor import Buffer
from deskmate_tools.errors import ToolError
from deskmate_tools.hidden import IGNORE_FILE, HiddenPaths
from deskmate_tools.secrets import holds_private_key, is_secret
from deskmate_tools.workspace import Workspace

_RULES = (IGNORE_FILE, ".gitignore", ".git/info/exclude")


class Access:
    """Asked for each keystroke, so an answer is kept until an ignore file changes."""

    def __init__(self, own: Sequence[Path]) -> None:
        self._own = own
        self._holds_key = lru_cache(maxsize=8)(holds_private_key)
        self._judge = lru_cache(maxsize=256)(self._reason)

    def refusal(self, buffer: Buffer) -> str | None:
        if self._holds_key(buffer.text):
            return "This file holds a private key."
        if buffer.path:
            return self.path_refusal(buffer.path, buffer.folder)
        is_named_so = is_secret(PurePosixPath(unquote(buffer.uri.partition(":")[2])))
        return "This file looks like a secret." if is_named_so else None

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
            if any(path.is_relative_to(own.resolve()) for own in self._own):
                return "is one of Deskmate's own files"
            root = HiddenPaths(path.parent, ()).top
        name = path.relative_to(root).as_posix()
        if reason := HiddenPaths(root, [own.resolve() for own in self._own]).reason(name):
            return reason
        is_searched = Workspace(root, own=self._own).would_list(name)
        return None if is_searched else "is ignored by git, or is a dependency"


def _stamps(path: Path) -> tuple[object, ...]:
    names = (f"{folder}/{name}" for folder in path.parents for name in _RULES)
    return (path.exists(), *map(stamp, names))


def stamp(file: str | Path) -> tuple[int, int] | None:
    """Changes when the file does."""
    try:
        status = os.stat(file)  # noqa: PTH116  (several times quicker)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
