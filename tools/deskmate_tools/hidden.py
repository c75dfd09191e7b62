"""What is never read or indexed: secrets, and what `.deskmateignore` files name."""

import os
import re
import stat
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from pathspec import GitIgnoreSpec

from deskmate_tools.errors import ToolError
from deskmate_tools.repository import repository_top
from deskmate_tools.secrets import is_secret, is_secret_in, originals

IGNORE_FILE = ".deskmateignore"

_VERSION_CONTROL = {".git", ".hg", ".svn"}


class HiddenPaths:
    """Reads each ignore file once, so make a new one for each request.

    Case and the composing of accents are ignored, since on many file systems they open one file.
    """

    def __init__(self, root: Path, own_folders: Iterable[Path]) -> None:
        inside = (path for path in own_folders if path != root and path.is_relative_to(root))
        self._own = tuple(f"{path.relative_to(root).as_posix().lower()}/" for path in inside)
        self._is_all_secret = is_secret(root / "-")
        self._folders: dict[tuple[str, ...], bool] = {}
        self._ruled: dict[tuple[str, ...], bool] = {}
        self._rules: dict[str, GitIgnoreSpec | None] = {}
        # A repository's rules hold in its subfolders too, when one of those is the workspace.
        self.top = repository_top(root)
        self.above = list(root.relative_to(self.top).parts)

    def reason(self, relative: str, *, is_folder: bool = False) -> str | None:
        """Why a path is hidden, as the end of a sentence."""
        *lowered, last = (in_lower_case := relative.lower()).split("/")
        # A package may well be called `credentials`: only files are judged by their names.
        inside, file = ([*lowered, last], "-") if is_folder else (lowered, last)
        if self._is_all_secret or is_secret_in(inside, file):
            return "looks like a secret"
        if last in _VERSION_CONTROL or not _VERSION_CONTROL.isdisjoint(lowered):
            return "belongs to version control"
        if f"{in_lower_case}/".startswith(self._own):
            return "is one of Deskmate's own files"
        *folders, name = self.above + relative.split("/")
        if not self._has_rules(tuple(folders)):
            return None
        names = [name] if is_folder else [name, *originals(name.lower())]
        is_named = self._names_folder(tuple(folders)) or any(
            self._names((*folders, each), "/" if is_folder else "") for each in names
        )
        return f"is named in {IGNORE_FILE}" if is_named else None

    def _has_rules(self, folders: tuple[str, ...]) -> bool:
        """In that folder or above. Most have none, and a walk asks about every file."""
        if folders not in self._ruled:
            is_ruled_above = bool(folders) and self._has_rules(folders[:-1])
            self._ruled[folders] = is_ruled_above or self._rules_in("/".join(folders)) is not None
        return self._ruled[folders]

    def _names_folder(self, parts: tuple[str, ...]) -> bool:
        """As for git, no `!` takes back what lies in a folder that is named."""
        if parts and parts not in self._folders:
            self._folders[parts] = self._names_folder(parts[:-1]) or any(
                self._names((*parts[:-1], name), "/")
                for name in (parts[-1], *_backed_up(parts[-1].lower()))
            )
        return self._folders.get(parts, False)

    def _names(self, parts: tuple[str, ...], ending: str) -> bool:
        for depth in range(len(parts)):
            rules = self._rules_in("/".join(parts[:depth]))
            if rules and rules.match_file(_folded("/".join(parts[depth:])) + ending):
                return True
        return False

    def _rules_in(self, folder: str) -> GitIgnoreSpec | None:
        if folder not in self._rules:
            file = os.path.join(self.top, folder, IGNORE_FILE)  # noqa: PTH118  (a Path is slow)
            try:
                text = Path(file).read_text("utf-8-sig") if _is_file(file) else ""
                if "\0" in text:
                    raise ValueError("it is not UTF-8 text")
                lines = [
                    each
                    for line in _folded(text).splitlines()
                    for each in _readings(line, Path(file).parent)
                ]
                self._rules[folder] = GitIgnoreSpec.from_lines(lines) if text else None
            except PermissionError:
                self._rules[folder] = GitIgnoreSpec.from_lines(["*"])
            except (ValueError, OSError) as error:
                raise ToolError(
                    f"{file} cannot be read ({error}), so no file is. Mend it and save it as UTF-8."
                ) from None
        return self._rules[folder]


def _readings(line: str, folder: Path) -> list[str]:
    """The line as git reads it, and as its writer may have meant it. In doubt, more is hidden."""
    line = line.strip()
    if line.startswith(("#", "!")):
        return [line]
    meant = re.sub(r"^- |\s*#.*|\s+//.*", "", line).strip("\"'").replace("\\", "/")
    meant = re.sub(r"^\./+|//+", "/", meant)
    is_valid = not line.endswith("\\")
    listed = [meant, *re.split(r"[,;] +", meant)]
    if braces := re.fullmatch(r"(.*)\{(.+)\}(.*)", meant):
        listed += [braces[1] + each.strip() + braces[3] for each in braces[2].split(",")]
    if meant.startswith(whole := _folded(f"{folder.as_posix()}/")):
        listed.append(f"/{meant.removeprefix(whole)}")
    return list(dict.fromkeys([*[line] * is_valid, *listed]))


def _is_file(path: str) -> bool:
    """Unlike `os.path.isfile`, this raises if the folder may not be read."""
    try:
        return stat.S_ISREG(os.stat(path).st_mode)  # noqa: PTH116
    except (FileNotFoundError, NotADirectoryError):
        return False


def _backed_up(folder: str) -> list[str]:
    """Other copies' names are too like those of ordinary folders."""
    name, _, mark = folder.rpartition(".")
    return [name] if mark in ("bak", "backup", "old", "orig") else []


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()
