"""Reads a file's lines, and lists files."""

import contextlib
import os
import re
from collections import Counter

from pathspec import GitIgnoreSpec

from deskmate_tools.dependencies import files_below
from deskmate_tools.errors import ToolError
from deskmate_tools.spans import Budget, Observation, Span
from deskmate_tools.workspace import Workspace


def read_file(
    workspace: Workspace, budget: Budget, requested: str, start: int | None, end: int | None
) -> Observation:
    path = workspace.locate_to_read(requested)
    lines = workspace.lines(requested)
    if not lines:
        return Observation(f"{path.relative} is empty.")
    first, last = max(start or 1, 1), min(end or len(lines), len(lines))
    if first > last:
        raise ToolError(f"{path.relative} has lines 1 to {len(lines)}. Ask for some of those.")
    most = min(last, first + budget.tokens)
    shown = [f"{n}: {budget.shortened(lines[n - 1])}" for n in range(first, most + 1)]
    del shown[budget.fitting(shown) :]
    span = Span.of(path.relative, lines, first, first + len(shown) - 1)
    if span.end_line == last:
        return Observation("\n".join(shown), (span,))
    cut = f"Lines {span.end_line + 1}-{last} of {path.relative} were left out."
    return Observation("\n".join([*shown, f"[{cut}]"]), (span,), cut)


def list_files(workspace: Workspace, budget: Budget, glob: str | None) -> Observation:
    paths = matching(workspace, glob)
    if budget.fitting(paths) == len(paths):
        return Observation("\n".join(paths))
    # Too many to show: fold them into their folders, as deep as there is room for.
    shared = len(os.path.commonprefix([path.split("/")[:-1] for path in paths]))
    rows = _fold(paths, shared + 1)
    for depth in range(shared + 2, shared + 8):
        deeper = _fold(paths, depth)
        if budget.fitting(deeper) < len(deeper) and len(rows) > 1:
            break
        rows = deeper
    cut = f"Not all {len(paths)} files are listed. A narrower glob shows more."
    return Observation("\n".join([*rows[: budget.fitting(rows)], f"[{cut}]"]), cut=cut)


def matching(workspace: Workspace, glob: str | None) -> list[str]:
    """As in `.gitignore`: `*.py` matches at any depth, and a folder matches all that it holds."""
    paths = workspace.listing.paths
    pattern = (glob or "").strip().removeprefix("./")
    if pattern in paths:
        return [pattern]
    if pattern not in ("", ".", "/"):
        paths = _matched(paths, pattern) or _unlisted(workspace, pattern)
    if not paths:
        raise ToolError(f"No file matches {pattern or '*'}.{workspace.instead_of(pattern)}")
    return paths


def _matched(paths: list[str], pattern: str) -> list[str]:
    choice = re.fullmatch(r"(.*)\{(.*)\}(.*)", pattern)
    patterns = (
        [choice[1] + each + choice[3] for each in choice[2].split(",")] if choice else [pattern]
    )
    try:
        return list(GitIgnoreSpec.from_lines(patterns).match_files(paths))
    except (ValueError, re.error):
        raise ToolError(f"{pattern} is not a valid glob.") from None


def _unlisted(workspace: Workspace, pattern: str) -> list[str]:
    """What search leaves out, such as a dependency, if the pattern starts with its path."""
    start = re.sub(r"[^/]*[*?[{].*", "", pattern)
    try:
        named = workspace.locate_to_read(start)
    except ToolError:
        return []
    if named.relative == "." or not named.absolute.is_dir():
        return [named.relative] if start == pattern and workspace.exists(named) else []
    names = files_below(named.absolute)
    readable = []
    for name in names if start == pattern else _matched(names, pattern.removeprefix(start)):
        with contextlib.suppress(ToolError):
            path = workspace.locate_to_read(f"{named.relative}/{name}")
            readable += [path.relative] if workspace.exists(path) else []
    return readable


def _fold(paths: list[str], depth: int) -> list[str]:
    groups = Counter(
        "/".join([*parts[:depth], ""] if len(parts) > depth else parts)
        for parts in (path.split("/") for path in paths)
    )
    return [f"{name} ({n} files)" if name.endswith("/") else name for name, n in groups.items()]
