"""The test command that the user has allowed for a workspace. It is kept outside of that."""

from pathlib import Path

from deskmate.errors import UsageError
from deskmate.folders import Folders, key_of
from deskmate.shadow.sandbox.box import NoSandboxError
from deskmate.shadow.sandbox.probe import CURE, find_sandbox
from deskmate.shadow.testing.commands import suggested
from deskmate_tools.workspace import Workspace

REFUSED = ""

_LONGEST = 1000


class Leave:
    def __init__(self, folders: Folders, root: Path) -> None:
        self._file = folders.test_commands / key_of(root)
        self._root, self._own = root, folders.own

    @property
    def command(self) -> str | None:
        """None if the user has not said."""
        return self._file.read_text("utf-8").strip() if self._file.exists() else None

    def give(self, command: str) -> None:
        self._store(checked(command))

    def refuse(self) -> None:
        self._store(REFUSED)

    def state(self, allowing: str) -> str:
        """In words. `allowing` is how a command is allowed, with a place for one."""
        try:
            find_sandbox(self._root)
        except NoSandboxError as error:
            return f"No test can run, since {error}. {CURE}"
        if self.command:
            return f"Tests run in a sandbox, by: {self.command}"
        suggestion = suggested(Workspace(self._root, own=self._own)) or "COMMAND"
        return f"No test command is allowed. To allow one: {allowing.format(suggestion)}"

    def _store(self, command: str) -> None:
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._file.write_text(command, "utf-8")


def checked(command: str) -> str:
    if not (command.strip() and command.strip().isprintable() and len(command) <= _LONGEST):
        raise UsageError(f"A test command is one line of at most {_LONGEST:,} characters.")
    return command.strip()
