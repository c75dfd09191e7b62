"""What there is at a path: a file's lines, a folder's files, or the whole project."""

import re
from dataclasses import replace

from deskmate_tools.project_map import project_map
from deskmate_tools.reading import list_files, read_file
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.spans import Budget, Observation
from deskmate_tools.symbols import outline

_MOST_FOR_A_MAP = 1500  # tokens


def browse(searcher: Searcher, budget: Budget, path: str, start: int, end: int) -> Observation:
    workspace = searcher.workspace
    if path.strip() in ("", ".", "./", "/"):
        half = budget.at_most(min(budget.tokens // 2, _MOST_FOR_A_MAP))
        return _both(project_map(searcher, half), list_files(workspace, half, None))
    place, paths = workspace.locate_to_read(path), workspace.listing.paths
    is_a_folder = place.absolute.is_dir() or any(p.startswith(f"{place.relative}/") for p in paths)
    if is_a_folder or (re.search(r"[*?{]", path) and not workspace.exists(place)):
        return list_files(workspace, budget, place.relative if is_a_folder else path)
    whole = read_file(workspace, budget, path, start, end)
    if not whole.cut or start or end:
        return whole
    # Of a long file, the outline tells which lines are worth asking for.
    heads = outline(workspace, budget.at_most(budget.tokens // 3), path)
    beginning = read_file(workspace, budget.at_most(budget.tokens * 2 // 3), path, None, None)
    return _both(beginning, heads) if heads.spans else whole


def _both(first: Observation, second: Observation) -> Observation:
    text = f"{first.text}\n\n{second.text}"
    return replace(first, text=text, spans=(*first.spans, *second.spans))
