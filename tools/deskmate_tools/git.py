"""Diffs, without hidden files and without running what a repository's config names."""

import contextlib
import difflib
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from deskmate_tools.diffs import condensed
from deskmate_tools.errors import ToolError
from deskmate_tools.notebooks import cells_of, is_notebook
from deskmate_tools.secrets import holds_private_key
from deskmate_tools.spans import Budget, Observation, split_lines
from deskmate_tools.syntax import language_of
from deskmate_tools.workspace import Workspace, decoded

_GIT = ("git", "--no-optional-locks", "--literal-pathspecs")
_CONFIG = ("-c", "core.fsmonitor=false", "-c", "core.quotePath=false")
_PLAIN = ("--relative", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv")
_STAGED = ("diff", "--cached", "--submodule=short", *_PLAIN)
# Unlike `git diff`, this never writes the index, and so never runs a hook.
_UNCOMMITTED = ("diff-index", "--ignore-submodules=dirty", *_PLAIN, "HEAD")
_MOST_FILES = 100
_PROBE = "deskmate.probe"


@dataclass(frozen=True)
class Changed:
    name: str
    old_name: str
    diff: str
    before: list[str] | None = None
    after: list[str] | None = None
    """Only of source code, and None where there is no such file."""


def staged_files(workspace: Workspace) -> tuple[list[Changed], int]:
    """And how many were left out."""
    diffs, left_out = (git := _Git(workspace)).diffs(_STAGED, ".")
    return [_changed(git, *each, partial(git.lines, "")) for each in diffs.items()], left_out


def uncommitted_files(workspace: Workspace) -> tuple[list[Changed], int]:
    def lines(name: str) -> list[str] | None:
        return workspace.lines(name) if workspace.exists(workspace.locate(name)) else None

    found, left_out = _all_uncommitted(workspace, ".")
    return [_changed(git, name, diff, lines) for name, (git, diff) in found.items()], left_out


def lacks_a_copy(workspace: Workspace, name: str) -> bool:
    """Whether a file of a repository is neither committed nor staged as it is now."""
    try:
        git = _Git(workspace)
        return workspace.lines(name) not in (git.lines("HEAD", name), git.lines("", name))
    except ToolError:
        return False


def _changed(
    git: "_Git", name: str, diff: str, lines: Callable[[str], list[str] | None]
) -> Changed:
    renamed = re.search(r"\nrename from (.*)", diff.partition("\n@@")[0])
    old_name = git.prefix + renamed[1] if renamed else name
    with contextlib.suppress(ToolError):  # it is no text
        if language_of(name):
            return Changed(name, old_name, diff, git.lines("HEAD", old_name), lines(name))
    return Changed(name, old_name, diff)


def git_diff(workspace: Workspace, budget: Budget, requested: str | None) -> Observation:
    """What differs from the last commit: staged, saved, new, unsaved or proposed."""
    found, left_out = _all_uncommitted(workspace, workspace.locate(requested or ".").relative)
    if not found and requested and not (workspace.root / requested).exists():
        raise ToolError(
            f"There is no path {requested}. Only the last commit can be compared with, no branch."
        )
    diffs = {name: diff for name, (_, diff) in found.items()}
    text, is_cut = condensed(diffs, budget, numbered=True)
    cuts = ["Only the start of each long diff is shown."] if is_cut else []
    cuts += [f"Files left out as secret, ignored or too many: {left_out}."] if left_out else []
    where = f" in {requested}" if requested else ""
    shown = text or f"Nothing has changed{where} since the last commit."
    return Observation("\n".join([shown, *(f"[{c}]" for c in cuts)]), cut=" ".join(cuts) or None)


def _all_uncommitted(workspace: Workspace, place: str) -> tuple[dict[str, tuple["_Git", str]], int]:
    """Each file's repository and diff, and how many files were left out."""
    diffs, left_out = dict[str, tuple[_Git, str]](), 0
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
        diffs = {name: (git, diff) for name, diff in found.items()} | diffs
        left_out += count
    return diffs, left_out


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
    is_there = workspace.exists(workspace.locate(name))
    return _between(git.lines("HEAD", name), workspace.lines(name) if is_there else None)


def _between(old: list[str] | None, new: list[str] | None) -> str:
    """In git's own form."""
    rows = list(difflib.unified_diff(old or [], new or [], n=1, lineterm=""))
    if (old is None) == (new is None):
        return "\n".join(rows)
    return "\n".join(["", "new file" if old is None else "deleted file", *rows])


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
            elif diff := self._diff(command, name):
                diffs[name] = diff
        moves = self.run(*command, "-M", "--diff-filter=R", "--name-status", "-z", "--", place)
        for old, new in re.findall(r"R\d*\0([^\0]*)\0([^\0]*)\0", moves):
            if old in diffs and new in diffs and not (is_notebook(old) or is_notebook(new)):
                del diffs[old]
                diffs[new] = self.run(*command, "-M", "-U1", "--", old, new)
        return {self.prefix + name: diff for name, diff in diffs.items()}, left_out

    def _diff(self, command: tuple[str, ...], name: str) -> str:
        """Git's own would hold a notebook's outputs, and garble another encoding."""
        if not is_notebook(name) and self._workspace.encoding_of(self.prefix + name) == "utf-8":
            return self.run(*command, "-U1", "--", name)
        if command != _STAGED:
            return _against_commit(self, self._workspace, self.prefix + name)
        return _between(self.lines("HEAD", name), self.lines("", name))

    def lines(self, revision: str, name: str) -> list[str] | None:
        """As a commit has them, or with no revision as they are staged."""
        blob = f"{revision}:./{name.removeprefix(self.prefix)}"
        if not self.run("rev-parse", "--quiet", "--verify", blob, may_fail=True):
            return None
        if holds_private_key(text := decoded(name, self._output("cat-file", "blob", blob))):
            raise ToolError(f"{name} held a private key.")
        return split_lines(cells_of(name, text.removeprefix("\ufeff")))

    def _may_show(self, command: tuple[str, ...], name: str) -> bool:
        try:
            self._workspace.locate(self.prefix + name)
        except ToolError:
            return False
        # With the whole file as context, a changed line of a key is seen for what it is.
        return not holds_private_key(self.run(*command, "-U99999", "--", name))

    def run(self, *arguments: str, may_fail: bool = False) -> str:
        output = self._output(*arguments, may_fail=may_fail)
        return output.decode(errors="surrogateescape" if "config" in arguments else "replace")

    def _output(self, *arguments: str, may_fail: bool = False) -> bytes:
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
        return done.stdout
