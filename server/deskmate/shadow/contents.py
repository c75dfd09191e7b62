"""Which files a shadow holds."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from deskmate.errors import DeskmateError
from deskmate_tools.errors import ToolError
from deskmate_tools.syntax import language_of
from deskmate_tools.workspace import MAX_FILE_BYTES, Workspace

MOST_BYTES = 256 * 2**20
MOST_FILES = 50_000

_COMPILED = (".so", ".node")


class Saved(NamedTuple):
    """A file as it is on disk."""

    size: int
    modified: int
    changed: int


Contents = Mapping[str, Saved | str]
"""By each file's name. A string is unsaved or proposed text."""


class TooLargeError(DeskmateError):
    """The message ends a sentence."""


def contents_of(workspace: Workspace, built: Iterable[str] = ()) -> Contents:
    """`built` names more files that git ignores, and that are needed all the same."""
    saved: dict[str, Saved] = {}
    for name in {*workspace.listing.paths, *_ignored_source(workspace), *built}:
        if name not in workspace.changes and not workspace.is_hidden(name):
            with contextlib.suppress(OSError):  # it has just gone
                status = os.lstat(f"{workspace.root}/{name}")
                saved[name] = Saved(status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    contents: dict[str, Saved | str] = {**_within_limits(saved)}
    for name in {*workspace.unsaved_paths, *workspace.changes}:
        try:
            path = workspace.locate(name)
            is_proposed = name in workspace.changes
            if is_proposed or workspace.has_unsaved_text(path):
                contents[name] = workspace.read(path, skims=True)
        except ToolError:  # it is to be deleted, or may not be read
            contents.pop(name, None)
    return contents


def _ignored_source(workspace: Workspace) -> Iterator[str]:
    """Generated code, such as `_version.py`, lies beside the code that imports it."""
    listed = set(workspace.listing.paths)
    for folder in {name[: name.rfind("/") + 1] for name in listed}:
        with contextlib.suppress(OSError), os.scandir(f"{workspace.root}/{folder}") as entries:
            for entry in entries:
                name = folder + entry.name
                is_new = name not in listed and (language_of(name) or name.endswith(_COMPILED))
                if is_new and entry.is_file(follow_symlinks=False):
                    yield name


def _within_limits(saved: dict[str, Saved]) -> dict[str, Saved]:
    """Where not all files fit, the largest of those that are no code are left out."""
    saved = {name: file for name, file in saved.items() if file.size <= MAX_FILE_BYTES}
    if len(saved) <= MOST_FILES and sum(file.size for file in saved.values()) <= MOST_BYTES:
        return saved
    kept: dict[str, Saved] = {}
    room = MOST_BYTES
    for name in sorted(saved, key=lambda name: (not language_of(name), saved[name].size, name)):
        room -= saved[name].size
        if room >= 0 and len(kept) < MOST_FILES:
            kept[name] = saved[name]
        elif language_of(name):
            raise TooLargeError(
                f"the workspace has over {MOST_BYTES // 2**20} MB or {MOST_FILES:,} files of code"
            )
    return kept
