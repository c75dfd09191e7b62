"""The staged diff, without hidden files and without running what a repository's config names."""

import subprocess

from deskmate_tools.errors import ToolError
from deskmate_tools.hidden import holds_private_key
from deskmate_tools.workspace import Workspace

_GIT = ("git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false")
_DIFF = ("diff", "--cached", "--relative", "--no-renames", "--no-color", "--submodule=short")
_NO_PROGRAMS = ("--no-ext-diff", "--no-textconv")
_MOST_FILES = 100


def staged_diffs(workspace: Workspace) -> tuple[dict[str, str], int]:
    """Each staged file's diff, and how many files were left out."""
    _git(workspace, "rev-parse", "--git-dir")
    names = [n for n in _git(workspace, *_DIFF, "--name-only", "-z").split("\0") if n]
    diffs = {}
    for name in names[:_MOST_FILES]:
        try:
            workspace.locate(name)
        except ToolError:
            continue
        # With the whole file as context, a changed line of a key is seen for what it is.
        if not holds_private_key(_git(workspace, *_DIFF, *_NO_PROGRAMS, "-U99999", "--", name)):
            diffs[name] = _git(workspace, *_DIFF, *_NO_PROGRAMS, "-U1", "--", name)
    return diffs, len(names) - len(diffs)


def _git(workspace: Workspace, *arguments: str) -> str:
    try:
        done = subprocess.run(
            [*_GIT, *arguments],
            cwd=workspace.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ToolError(f"git could not be run: {error}.") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").partition("\n")[0]
        raise ToolError(f"git failed in {workspace.root}: {cause}")
    return done.stdout.decode(errors="replace")
