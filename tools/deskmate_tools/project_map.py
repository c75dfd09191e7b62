"""A workspace in a few hundred tokens: what it says of itself, and its central files."""

import contextlib
import math
import re
from collections import Counter

from deskmate_tools.errors import ToolError
from deskmate_tools.search.excerpts import render
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.spans import Budget, Observation, Span, shorten
from deskmate_tools.syntax import language_of
from deskmate_tools.workspace import Workspace

_FILES, _NAMES_A_FILE = 12, 4
_DECORATION = re.compile(r"\s*(<[^>]*>\s*)*(\[?!\[.*|\.\. .*|:\w+:.*|[^\w\s]*)\s*")


def project_map(searcher: Searcher, budget: Budget) -> Observation:
    workspace = searcher.workspace
    readme = _introduction(workspace, Budget(budget.tokens // 2, budget.count))
    tops = Counter(path.partition("/")[0] for path in workspace.listing.paths if "/" in path)
    folders = [f"{name}/" for name, _ in tops.most_common() if name[0] != "."][:8]
    rows = [f"Folders: {', '.join(folders) or 'none'}", "Main files, and what they define:"]
    rows += [f"{path}: {_main_names(searcher, path)}" for path in _central(searcher)[:_FILES]]
    shown = rows[: Budget(budget.tokens - budget.count(readme.text), budget.count).fitting(rows)]
    return Observation("\n".join([*shown, "", readme.text]).strip(), readme.spans)


def _introduction(workspace: Workspace, budget: Budget) -> Observation:
    for path in workspace.listing.paths:
        if re.fullmatch(r"readme(\.\w+)?", path, re.IGNORECASE):
            with contextlib.suppress(ToolError):
                lines = workspace.lines(path)
                said = [
                    n for n, s in enumerate(lines[:80], 1) if not _DECORATION.fullmatch(s[:400])
                ]
                said = said[: budget.fitting([shorten(lines[n - 1]) for n in said])]
                if said:
                    text = "\n".join(
                        re.sub(r"<[^>]*>|\(http[^)]*\)", "", lines[n - 1]) for n in said
                    )
                    span = Span.of(path, lines, said[0], said[-1])
                    return Observation(render([Span(path, said[0], said[-1], text)]), (span,))
    return Observation("")


def _central(searcher: Searcher) -> list[str]:
    """Source files, by how many others import them and by their length."""
    code = list(filter(language_of, searcher.workspace.listing.paths))
    source = [path for path in code if kind_of(path) == Kind.SOURCE] or code
    facts, modules = searcher.use(lambda index: index.files(source)), searcher.modules
    importers = Counter(
        path
        for own in facts.values()
        for path in {p for n in own.imports for p in modules.named(n)}
    )
    return sorted(facts, key=lambda path: -math.sqrt((1 + importers[path]) * facts[path].lines))


def _main_names(searcher: Searcher, path: str) -> str:
    lengths = Counter[str]()
    for entry in searcher.use(lambda index: index.entries("path", [path])):
        if (name := entry.chunk.title.partition(".")[0])[:1].isalpha():
            lengths[name] += entry.chunk.end_line - entry.chunk.line + 1
    return ", ".join(name for name, _ in lengths.most_common(_NAMES_A_FILE))
