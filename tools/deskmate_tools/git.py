"""Diffs, without hidden files and without running what a repository's config names."""

import contextlib
import difflib
import os
import re
import subprocess
from collections.abc import Iterator

from deskmate_tools.errors import ToolError
from deskmate_tools.notebooks import cells_of
from deskmate_tools.secrets import holds_private_key
from deskmate_tools.spans import Budget, Observation, shorten, split_lines
from deskmate_tools.workspace import Workspace

_GIT = ("git", "--no-optional-locks", "--literal-pathspecs")
_CONFIG = ("-c", "core.fsmonitor=false", "-c", "core.quotePath=false")
_PLAIN = ("--relative", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv")
_STAGED = ("diff", "--cached", "--submodule=short", *_PLAIN)
# Unlike `git diff`, this never writes the index, and so never runs a hook.
_UNCOMMITTED = ("diff-index", "--ignore-submodules=dirty", *_PLAIN, "HEAD")
_MOST_FILES = 100
_PROBE = "deskmate.probe"


def staged_diffs(workspace: Workspace) -> tuple[dict[str, str], int]:
    """Each staged file's diff, and how many files were left out."""
    return _Git(workspace).diffs(_STAGED, ".")


def git_diff(workspace: Workspace, budget: Budget, requested: str | None) -> Observation:
    """What differs from the last commit: staged, saved, new, unsaved or proposed."""
    place, diffs, left_out = workspace.locate(requested or ".").relative, dict[str, str](), 0
    unknown_to_git = {*workspace.changes}.union(
        name
        for name in workspace.unsaved_paths
        if workspace.has_unsaved_text(workspace.locate(name))
    )
    for git in _Git(workspace).innermost_first():
        own = {name for name in unknown_to_git if name.startswith(git.prefix)}
        unknown_to_git -= own
        if _holds(place, git.prefix):
            found, count = _uncommitted(git, workspace, ".", own)
        elif place.startswith(git.prefix):
            found, count = _uncommitted(git, workspace, place.removeprefix(git.prefix), own)
        else:
            continue
        diffs, left_out = found | diffs, left_out + count
    text, is_cut = condensed(diffs, budget, numbered=True)
    cuts = ["Only the start of each long diff is shown."] if is_cut else []
    cuts += [f"Files left out as secret, ignored or too many: {left_out}."] if left_out else []
    shown = text or "Nothing has changed since the last commit."
    return Observation("\n".join([shown, *(f"[{c}]" for c in cuts)]), cut=" ".join(cuts) or None)


def _holds(place: str, name: str) -> bool:
    return place == "." or f"{name}/".startswith(f"{place}/")


def _uncommitted(
    git: "_Git", workspace: Workspace, place: str, unknown_to_git: set[str]
) -> tuple[dict[str, str], int]:
    """In one repository, from whose folder `place` counts."""
    has_commit = git.run("rev-parse", "--quiet", "--verify", "HEAD", may_fail=True)
    diffs, left_out = git.diffs(_UNCOMMITTED if has_commit else _STAGED, place)
    others = git.run("ls-files", "--others", "--exclude-standard", "-z", "--", place).split("\0")
    new = {git.prefix + name for name in others}.intersection(workspace.listing.paths)
    names = sorted(n for n in unknown_to_git | new if _holds(place, n.removeprefix(git.prefix)))
    for name in names[:_MOST_FILES]:
        diffs.pop(name, None)
        with contextlib.suppress(ToolError):  # it is no text
            if diff := _against_commit(git, workspace, name):
                diffs[name] = diff
    return diffs, left_out + len(names[_MOST_FILES:])


def _against_commit(git: "_Git", workspace: Workspace, name: str) -> str:
    """In git's own form."""
    is_there = workspace.exists(workspace.locate(name))
    lines, blob = (
        workspace.lines(name) if is_there else [],
        f"HEAD:./{name.removeprefix(git.prefix)}",
    )
    is_committed = git.run("rev-parse", "--quiet", "--verify", blob, may_fail=True)
    committed = git.run("cat-file", "blob", blob) if is_committed else ""
    if holds_private_key(committed):
        raise ToolError(f"{name} held a private key.")
    old = split_lines(cells_of(name, committed.removeprefix("\ufeff")))
    rows = list(difflib.unified_diff(old, lines, n=1, lineterm=""))
    if is_there == bool(is_committed):
        return "\n".join(rows)
    return "\n".join(["", "new file" if is_there else "deleted file", *rows])


def condensed(diffs: dict[str, str], budget: Budget, *, numbered: bool = False) -> tuple[str, bool]:
    """Each file's name and changed lines, and whether any had to be cut.

    Short diffs go first, and leave the long ones what they can spare.
    """
    blocks, is_cut, left = {}, False, budget.tokens
    for done, name in enumerate(sorted(diffs, key=lambda name: len(diffs[name]))):
        header, mark, hunks = diffs[name].partition("\n@@")
        shown = [
            f"{name} ({state})" if (state := _state(header)) else name,
            *_rows(mark + hunks, numbered),
        ]
        count = budget.at_most(left // (len(diffs) - done)).fitting(shown[: budget.tokens])
        is_cut |= count < len(shown)
        blocks[name] = "\n".join(shown[:count]).rstrip()
        left -= budget.count(blocks[name]) + count
    return "\n\n".join(blocks[name] for name in diffs), is_cut


def _state(header: str) -> str | None:
    if renamed := re.search(r"\nrename from (.*)", header):
        return f"renamed from {renamed[1]}"
    if state := re.search(r"\n(new|deleted) file", header):
        return state[1]
    return f"mode now {mode[1]}" if (mode := re.search(r"\nnew mode (\d+)", header)) else None


def _rows(hunks: str, numbered: bool) -> list[str]:
    """A removed line has its old number, and any other its new one."""
    rows, old, new = [], 0, 0
    for row in filter(None, hunks.split("\n")):
        if start := re.match(r"@@ -(\d+)\S* \+(\d+)", row):
            old, new = int(start[1]), int(start[2])
        elif (sign := row[0]) in "+- ":
            number = f"{old if sign == '-' else new}: " if numbered else ""
            rows.append(shorten(f"{sign}{number}{row[1:]}"))
            old, new = old + (sign != "+"), new + (sign != "-")
    return rows


class _Git:
    def __init__(self, workspace: Workspace, prefix: str = "") -> None:
        """`prefix` is a submodule's folder, with its slash."""
        self._workspace, self.prefix = workspace, prefix
        # A partial clone would fetch what it lacks, with a command that its config names.
        self._environment = {**os.environ, "GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
        if self.run("rev-parse", "--is-inside-work-tree").strip() != "true":
            raise ToolError(f"{workspace.root} is not in its repository's work tree.")
        keys = self.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", may_fail=True)
        if keys:  # filters run on a diff too
            self._blank([*filter(None, keys.split("\0")), _PROBE])
            if not self.run("config", "--get", _PROBE, may_fail=True):
                raise ToolError("This git cannot be kept from running filters. Update it to 2.31.")

    def innermost_first(self) -> Iterator["_Git"]:
        """Its submodules, then itself. Git's own look inside one would obey that one's config."""
        root = self._workspace.root
        for row in self.run("ls-files", "--stage", "-z").split("\0"):
            name = self.prefix + row.partition("\t")[2]
            if row.startswith("160000") and (root / name / ".git").exists():
                with contextlib.suppress(ToolError):  # it is hidden, or broken
                    if self._workspace.locate(name).relative == name:
                        yield from _Git(self._workspace, f"{name}/").innermost_first()
        yield self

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
        moves = self.run(*command, "-M", "--diff-filter=R", "--name-status", "-z", "--", place)
        for old, new in re.findall(r"R\d*\0([^\0]*)\0([^\0]*)\0", moves):
            if old in diffs and new in diffs:
                del diffs[old]
                diffs[new] = self.run(*command, "-M", "-U1", "--", old, new)
        return {self.prefix + name: diff for name, diff in diffs.items()}, left_out

    def _may_show(self, command: tuple[str, ...], name: str) -> bool:
        try:
            self._workspace.locate(self.prefix + name)
        except ToolError:
            return False
        # With the whole file as context, a changed line of a key is seen for what it is.
        return not holds_private_key(self.run(*command, "-U99999", "--", name))

    def run(self, *arguments: str, may_fail: bool = False) -> str:
        root = self._workspace.root / self.prefix
        try:
            done = subprocess.run(
                [*_GIT, *_CONFIG, *arguments],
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
