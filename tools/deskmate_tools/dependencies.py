"""The installed source that a workspace's code uses. It is read by its path, and never searched."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from deskmate_tools.hidden import HiddenPaths
from deskmate_tools.syntax import language_of

_MOST_FILES = 50_000


class Dependencies:
    """Of those outside the workspace, only code can be read."""

    def __init__(
        self, find: Callable[[], Sequence[Path]] = tuple, own: Sequence[Path] = ()
    ) -> None:
        self._find, self._own = find, own

    @cached_property
    def _folders(self) -> dict[Path, HiddenPaths]:
        return {folder: HiddenPaths(folder, self._own) for folder in self._find()}

    def place_of(self, name: str) -> Path | None:
        """Where the package lies whose name starts this path."""
        package = name.partition("/")[0]
        places = (folder / package for folder in self._folders if package.isidentifier())
        return next(filter(Path.is_dir, places), None)

    def holds(self, path: Path) -> bool:
        """`path` is resolved."""
        is_folder = os.path.isdir(path)  # noqa: PTH112  (a Path raises for a name that is too long)
        if not (is_folder or language_of(path.name)):
            return False
        reasons = [
            hidden.reason(path.relative_to(folder).as_posix(), is_folder=is_folder)
            for folder, hidden in self._folders.items()
            if path.is_relative_to(folder)
        ]
        return bool(reasons) and not any(reasons)


def files_below(folder: Path) -> list[str]:
    """Whether git ignores them or not, by their paths from the folder."""

    def walk() -> Iterator[str]:
        for parent, inner, names in os.walk(folder):
            inner[:] = sorted(set(inner) - {"__pycache__", ".git"})
            names += [name for name in inner if Path(parent, name).is_symlink()]
            yield from (Path(parent, name).relative_to(folder).as_posix() for name in sorted(names))

    return list(itertools.islice(walk(), _MOST_FILES))
