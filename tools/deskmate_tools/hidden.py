"""What is never read or indexed: secrets, and what `.deskmateignore` files name."""

import fnmatch
import re
from collections.abc import Iterable
from pathlib import Path, PurePath

from pathspec import GitIgnoreSpec

from deskmate_tools.errors import ToolError

IGNORE_FILE = ".deskmateignore"

_SECRET_NAMES = (
    ".env*", "*.env", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.pem", "*.key", "*.ppk",
    "*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", "*.tfstate", ".netrc", "_netrc", ".npmrc",
    ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", "credentials", "credentials.json",
)  # fmt: skip
_SECRET_NAME = re.compile("|".join(map(fnmatch.translate, _SECRET_NAMES)))
_SECRET_FOLDERS = {".ssh", ".gnupg", ".aws", ".kube", ".env"}
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]{0,200}?[A-Za-z0-9+/]{40}"
)
_VERSION_CONTROL = {".git", ".hg", ".svn"}


def is_secret(path: PurePath) -> bool:
    name = path.name.lower()
    named = name != ".env.example" and _SECRET_NAME.match(name)
    return bool(named) or any(part.lower() in _SECRET_FOLDERS for part in path.parts)


def holds_private_key(text: str) -> bool:
    return "PRIVATE KEY" in text and _PRIVATE_KEY.search(text) is not None


class HiddenPaths:
    """Reads each ignore file once, so make a new one for each request.

    Case is ignored throughout, since on many file systems another case opens the same file.
    """

    def __init__(self, root: Path, own_folders: Iterable[Path]) -> None:
        inside = (path for path in own_folders if path != root and path.is_relative_to(root))
        self._own = tuple(f"{path.relative_to(root).as_posix().lower()}/" for path in inside)
        self._is_all_secret = is_secret(root / "-")
        self._rules: dict[str, GitIgnoreSpec | None] = {}
        # A repository's rules hold in its subfolders too, when one of those is the workspace.
        self.top = next((up for up in (root, *root.parents) if (up / ".git").exists()), root)
        self.above = list(root.relative_to(self.top).parts)

    def reason(self, relative: str, *, is_folder: bool = False) -> str | None:
        """Why a path is hidden, as the end of a sentence."""
        parts = relative.split("/")
        # A package may well be called `credentials`: only files are judged by their names.
        if self._is_all_secret or is_secret(PurePath(relative, "-" if is_folder else "")):
            return "looks like a secret"
        if not _VERSION_CONTROL.isdisjoint(part.lower() for part in parts):
            return "belongs to version control"
        if f"{relative.lower()}/".startswith(self._own):
            return "is one of Deskmate's own files"
        parts = self.above + parts
        for depth in range(len(parts)):
            rest = "/".join(parts[depth:]).lower() + ("/" if is_folder else "")
            rules = self._rules_in("/".join(parts[:depth]))
            if rules and rules.match_file(rest):
                return f"is named in {IGNORE_FILE}"
        return None

    def _rules_in(self, folder: str) -> GitIgnoreSpec | None:
        if folder not in self._rules:
            file = self.top / folder / IGNORE_FILE
            try:
                text = file.read_text("utf-8-sig") if file.is_file() else ""
                if "\0" in text:
                    raise ValueError("it is not UTF-8 text")
                lines = [line.strip() for line in text.lower().splitlines()]
                self._rules[folder] = GitIgnoreSpec.from_lines(lines) if text else None
            except PermissionError:
                self._rules[folder] = GitIgnoreSpec.from_lines(["*"])
            except (ValueError, OSError) as error:
                raise ToolError(
                    f"{file} cannot be read ({error}), so no file is. Mend it and save it as UTF-8."
                ) from None
        return self._rules[folder]
