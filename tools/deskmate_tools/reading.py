"""`read_file` and `list_files`."""

import re
from collections import Counter

from pathspec import GitIgnoreSpec

from deskmate_tools.errors import ToolError
from deskmate_tools.spans import Budget, Observation, Span
from deskmate_tools.workspace import Workspace


def read_file(
    workspace: Workspace, budget: Budget, requested: str, start: int | None, end: int | None
) -> Observation:
    path = workspace.locate(requested)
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
    rows = _fold(paths, 1)
    for depth in range(2, 8):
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
        choice = re.fullmatch(r"(.*)\{(.*)\}(.*)", pattern)
        patterns = (
            [choice[1] + each + choice[3] for each in choice[2].split(",")] if choice else [pattern]
        )
        try:
            paths = list(GitIgnoreSpec.from_lines(patterns).match_files(paths))
        except (ValueError, re.error):
            raise ToolError(f"{glob} is not a valid glob.") from None
    if not paths:
        near = workspace.nearest(pattern)
        hint = f" Nearest: {', '.join(near)}." if near else ""
        raise ToolError(f"No file matches {pattern or '*'}.{hint}")
    return paths


def _fold(paths: list[str], depth: int) -> list[str]:
    groups = Counter(
        "/".join([*parts[:depth], ""] if len(parts) > depth else parts)
        for parts in (path.split("/") for path in paths)
    )
    return [f"{name} ({n} files)" if name.endswith("/") else name for name, n in groups.items()]
