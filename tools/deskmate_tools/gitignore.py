"""Git's ignore rules, for what the walker cannot judge.

That is a file which is not on disk yet, a rule file that is not UTF-8, and the exclude file of a
linked worktree.
"""

import contextlib
import os
from functools import lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore import GitIgnorePatternError
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

RULE_FILES = (".gitignore", ".ignore")


def exclude_file(top: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that names the real folder."""
    folder = top / ".git"
    with contextlib.suppress(OSError, ValueError):
        if folder.is_file():
            folder = top / folder.read_text("utf-8").removeprefix("gitdir:").strip()
            folder /= (folder / "commondir").read_text("utf-8").strip()
    return folder / "info/exclude"


class GitRules:
    """Reads each file once, so make a new one for each request."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._odd: dict[str, bool] = {}
        self._folders: dict[str, tuple[str, bool]] = {}

    def ignores(self, parts: list[str], *, is_folder: bool = False) -> bool:
        """`parts` lead from the top. Nothing in an ignored folder can be taken back."""
        folders = (parts[:depth] for depth in range(1, len(parts)))
        return any(self._decide(each, True) for each in folders) or self._decide(parts, is_folder)

    def walker_misses(self, parts: list[str], *, is_folder: bool) -> bool:
        """Costs next to nothing where all rule files are ordinary."""
        return self._is_odd("/".join(parts[:-1])) and self._decide(parts, is_folder)

    def _is_odd(self, folder: str) -> bool:
        if folder not in self._odd:
            is_odd_above = bool(folder) and self._is_odd(folder.rpartition("/")[0])
            self._odd[folder] = is_odd_above or self._in(folder)[1]
        return self._odd[folder]

    def _decide(self, parts: list[str], is_folder: bool) -> bool:
        for depth in reversed(range(len(parts))):
            rules = _compiled(self._in("/".join(parts[:depth]))[0])
            rest = "/".join(parts[depth:]) + ("/" if is_folder else "")
            if rules and (verdict := rules.check_file(rest).include) is not None:
                return verdict
        return False

    def _in(self, folder: str) -> tuple[str, bool]:
        """Its rules, and whether the walker would miss some."""
        if folder not in self._folders:
            if not any(
                os.access(f"{self._top}/{folder}/{n}", os.F_OK) for n in (".git", *RULE_FILES)
            ):
                return self._folders.setdefault(folder, ("", False))
            place = self._top / folder
            is_linked = (place / ".git").is_file()
            data = b""
            for file in (exclude_file(place), *(place / name for name in RULE_FILES)):
                with contextlib.suppress(OSError):
                    data += file.read_bytes() + b"\n" if file.is_file() else b""
            text = data.decode(errors="replace")
            is_odd = is_linked or "\ufffd" in text or "\ufeff" in text
            self._folders[folder] = text.replace("\ufeff", ""), is_odd
        return self._folders[folder]


@lru_cache(maxsize=256)
def _compiled(text: str) -> GitIgnoreSpec | None:
    """As for git, a line that is no pattern matches nothing."""
    patterns = list[GitIgnoreSpecPattern]()
    for line in text.replace("\r\n", "\n").split("\n"):
        with contextlib.suppress(GitIgnorePatternError):
            patterns += GitIgnoreSpec.from_lines([line], backend="simple").patterns
    return GitIgnoreSpec(patterns, backend="simple") if patterns else None
