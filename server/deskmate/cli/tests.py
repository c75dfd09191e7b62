"""`tests`."""

from pathlib import Path

from deskmate.cli.printing import printable
from deskmate.errors import UsageError
from deskmate.folders import Folders
from deskmate.shadow.testing.leave import Leave

ALLOWING = "deskmate tests --allow '{}'"


def set_and_show(root: Path, command: str | None, forbids: bool) -> None:
    leave = Leave(Folders.from_environment(), root)
    if command is not None and forbids:
        raise UsageError("Give --allow or --forbid, and not both.")
    if command is not None:
        leave.give(command)
    elif forbids:
        leave.refuse()
    print(printable(leave.state(ALLOWING)))
