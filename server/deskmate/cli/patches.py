"""Names a patch's files as `git apply` reads them in the current folder."""

import os
from pathlib import Path

from deskmate.cli.printing import warn
from deskmate.edits.proposal import Proposal, Source
from deskmate.errors import DeskmateError
from deskmate_tools.repository import repository_top


def patch_for_here(proposal: Proposal, root: Path) -> bytes:
    """Git takes the names from the repository's top, and passes over files outside this folder."""
    here = Path.cwd().resolve()
    names = [name for c in proposal.changes for name in (c.source.name, c.destination.name)]
    if not all((root / name).is_relative_to(here) for name in names):
        here = repository_top(root)
        warn(f"Run `git apply` in {here}: here it would pass over some of the files.")
    base = repository_top(here)

    def spelt(name: str) -> str:
        return Path(os.path.relpath(root / name, base)).as_posix()

    return b"".join(_encoded(change.diff(spelt), change.source) for change in proposal.changes)


def _encoded(diff: str, source: Source) -> bytes:
    """Its lines must be the file's own bytes."""
    header, mark, hunks = diff.partition("\n@@")
    if source.encoding.startswith(("utf-16", "utf-32")):
        raise DeskmateError(f"Git cannot patch {source.name}, which is in {source.encoding}.")
    try:
        return header.encode() + (mark + hunks).encode(source.encoding)
    except UnicodeEncodeError as error:
        lacking = error.object[error.start]
        raise DeskmateError(
            f"{source.name} is in {source.encoding}, which lacks `{lacking}`."
        ) from None
