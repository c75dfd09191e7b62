"""Names a patch's files as `git apply` reads them in the current folder."""

import os
from pathlib import Path

from deskmate.cli.printing import warn
from deskmate.edits.proposal import Proposal
from deskmate_tools.repository import repository_top


def patch_for_here(proposal: Proposal, root: Path) -> str:
    """Git takes the names from the repository's top, and passes over files outside this folder."""
    here = Path.cwd().resolve()
    names = [name for c in proposal.changes for name in (c.source.name, c.destination.name)]
    if not all((root / name).is_relative_to(here) for name in names):
        here = repository_top(root)
        warn(f"Run `git apply` in {here}: here it would pass over some of the files.")
    base = repository_top(here)
    return proposal.diff(lambda name: Path(os.path.relpath(root / name, base)).as_posix())
