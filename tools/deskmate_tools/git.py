"""Diffs, without hidden files and without running what a repository's config names."""

import os
import subprocess

from deskmate_tools.errors import ToolError
from deskmate_tools.hidden import holds_private_key
from deskmate_tools.spans import Budget, Observation, shorten
from deskmate_tools.workspace import Workspace

_GIT = ("git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false")
_PLAIN = ("--relative", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv")
_STAGED = ("diff", "--cached", "--submodule=short", *_PLAIN)
# Unlike `git diff`, this never writes the index, and so never runs a hook.
_UNCOMMITTED = ("diff-index", "--ignore-submodules", *_PLAIN, "HEAD")
_MOST_FILES = 100
_PROBE = "deskmate.probe"


def staged_diffs(workspace: Workspace) -> tuple[dict[str, str], int]:
    """Each staged file's diff, and how many files were left out."""
    return _Git(workspace).diffs(_STAGED, ".")


def git_diff(workspace: Workspace, budget: Budget, requested: str | None) -> Observation:
    """What was saved since the last commit, staged or not."""
    git, place = _Git(workspace), workspace.locate(requested or ".").relative
    has_commit = git.run("rev-parse", "--quiet", "--verify", "HEAD", may_fail=True)
    diffs, hidden = git.diffs(_UNCOMMITTED if has_commit else _STAGED, place)
    others = git.run("ls-files", "--others", "--exclude-standard", "-z", "--", place).split("\0")
    new = sorted(set(others).intersection(workspace.listing.paths))
    text, is_cut = condensed(diffs, budget)
    rows = [text, f"New files: {shorten(', '.join(new))}" if new else ""]
    cuts = ["Only the start of each file's diff is shown."] * is_cut
    cuts += [f"Files left out as secret, ignored or too many: {hidden}."] * bool(hidden)
    shown = "\n\n".join(filter(None, rows)) or "Nothing has changed since the last commit."
    return Observation("\n".join([shown, *(f"[{c}]" for c in cuts)]), cut=" ".join(cuts) or None)


def condensed(diffs: dict[str, str], budget: Budget) -> tuple[str, bool]:
    """Each file's name and changed lines, and whether any had to be cut."""
    blocks, is_cut = [], False
    for name, diff in diffs.items():
        rows = [shorten(r) for r in diff.partition("\n@@")[2].split("\n")[1:] if r[:2] != "@@"]
        shown = [name + " (new)" * ("\nnew file" in diff[:500]), *rows]
        count = Budget(budget.tokens // len(diffs), budget.count).fitting(shown[: budget.tokens])
        is_cut |= count < len(shown)
        blocks.append("\n".join(shown[:count]).rstrip())
    return "\n\n".join(blocks), is_cut


class _Git:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        # A partial clone would fetch what it lacks, with a command that its config names.
        self._environment = {**os.environ, "GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
        if self.run("rev-parse", "--is-inside-work-tree").strip() != "true":
            raise ToolError(f"{workspace.root} is not in its repository's work tree.")
        keys = self.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", may_fail=True)
        if keys:  # filters run on a diff too
            self._blank([*filter(None, keys.split("\0")), _PROBE])
            if not self.run("config", "--get", _PROBE, may_fail=True):
                raise ToolError("This git cannot be kept from running filters. Update it to 2.31.")

    def _blank(self, keys: list[str]) -> None:
        self._environment["GIT_CONFIG_COUNT"] = str(len(keys))
        for number, key in enumerate(keys):
            self._environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": ""}

    def diffs(self, command: tuple[str, ...], place: str) -> tuple[dict[str, str], int]:
        # Unlike `--name-only`, this leaves out the files that were only touched.
        rows = self.run(*command, "--numstat", "-z", "--", place).split("\0")
        names = list(dict.fromkeys(row.split("\t", 2)[2] for row in rows if row))
        diffs, left_out = {}, len(names[_MOST_FILES:])
        for name in names[:_MOST_FILES]:
            # Asked for a file that is now a folder, git would show all that the folder holds.
            is_folder_too = any(other.startswith(f"{name}/") for other in names)
            if is_folder_too or not self._may_show(command, name):
                left_out += 1
            elif diff := self.run(*command, "-U1", "--", name):
                diffs[name] = diff
        return diffs, left_out

    def _may_show(self, command: tuple[str, ...], name: str) -> bool:
        try:
            self._workspace.locate(name)
        except ToolError:
            return False
        # With the whole file as context, a changed line of a key is seen for what it is.
        return not holds_private_key(self.run(*command, "-U99999", "--", name))

    def run(self, *arguments: str, may_fail: bool = False) -> str:
        root = self._workspace.root
        try:
            done = subprocess.run(
                [*_GIT, *arguments],
                cwd=root,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=30,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ToolError(f"git could not be run: {error}.") from None
        if done.returncode and not may_fail:
            cause = done.stderr.decode(errors="replace").partition("\n")[0]
            raise ToolError(f"git failed in {root}: {cause}")
        return done.stdout.decode(errors="surrogateescape" if "config" in arguments else "replace")
