"""Finds the files and folders that search may look at."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

import rignore

from deskmate_tools.errors import ToolError
from deskmate_tools.gitignore import GitRules
from deskmate_tools.hidden import HiddenPaths

UNSHOWABLE = re.compile(r"[\x00-\x1f\ud800-\udfff]")
NEVER_SEARCHED = {
    "node_modules", "__pycache__", "site-packages", ".venv", ".tox", ".nox", ".mypy_cache",
    ".pytest_cache", ".ruff_cache", ".cache", ".gradle", ".next",
}  # fmt: skip


def is_home(root: Path) -> bool:
    """There, dot-files are other programs' settings, histories and tokens."""
    return root == Path.home().resolve()


def walk(
    root: Path, hidden: HiddenPaths, wanted: Callable[[str], bool], is_over: Callable[[], bool]
) -> Iterator[tuple[str, bool]]:
    """Each file and folder, and whether it is a folder."""
    prefix = len(str(root / "-")) - 1
    hides_dots = is_home(root)
    faults: list[ToolError] = []
    # Only in a repository's subfolder are the ignore files above about this one.
    is_below_top = hidden.top not in (root, Path.home())
    above = hidden.above if is_below_top else []
    rules = GitRules(hidden.top if is_below_top else root)

    kinds: dict[str, tuple[str, bool]] = {}

    def skip(path: Path) -> bool:
        name = (spelt := str(path))[prefix:].replace(os.sep, "/")
        parts = name.split("/")
        if parts[-1] in NEVER_SEARCHED or not wanted(name) or UNSHOWABLE.search(name) or is_over():
            return True
        try:
            is_folder = stat.S_ISDIR(mode := os.lstat(spelt).st_mode)
            reason = hidden.reason(name, is_folder=is_folder)
        except OSError:  # it has just gone
            return True
        except ToolError as fault:  # the walker would swallow it
            faults.append(fault)
            return True
        if reason or (hides_dots and name.startswith(".")):
            return True
        if is_folder or stat.S_ISREG(mode):
            kinds[spelt] = name, is_folder
        return rules.walker_misses([*above, *parts], is_folder=is_folder)

    walker = rignore.walk(
        root,
        ignore_hidden=False,
        require_git=False,
        read_parents_ignores=is_below_top,
        should_exclude_entry=skip,
    )
    while True:
        try:
            path = next(walker, None)
            if path is None:
                break
            if found := kinds.pop(str(path), None):
                yield found
        except OSError:  # an unreadable folder
            continue
    if faults:
        raise faults[0]
