"""A workspace in a few hundred tokens: what it says of itself, its parts, and its entry points."""

import contextlib
import math
import re
import textwrap
from collections import Counter

from deskmate_tools.entry_points import entry_points
from deskmate_tools.errors import ToolError
from deskmate_tools.search.excerpts import render
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.spans import Budget, Observation, Span, shorten
from deskmate_tools.syntax import language_of
from deskmate_tools.workspace import Workspace

_TOKENS_A_FILE, _NAMES_A_FILE, _FOLDERS = 80, 4, 10
_DECORATION = re.compile(
    r"\s*(<[^>]*>\s*)*(\[?!\[.*|\.\. .*|:\w+:.*|[-*] \[.*\]\(#.*|\[.*\]: .*|[^\w\s`]*)\s*"
)


def project_map(searcher: Searcher, budget: Budget) -> Observation:
    readme = _introduction(searcher.workspace, budget.at_most(budget.tokens * 2 // 5))
    parts = layout(searcher, budget.at_most(budget.tokens - budget.count(readme.text)))
    return Observation(f"{parts}\n\n{readme.text}".strip(), readme.spans)


def layout(searcher: Searcher, budget: Budget) -> str:
    """The parts and the entry points, as a Markdown list."""
    workspace, central = searcher.workspace, _central(searcher)
    tops = Counter(path.partition("/")[0] for path in workspace.listing.paths if "/" in path)
    folders = [f"`{name}/`" for name, _ in tops.most_common() if name[0] != "."][:_FOLDERS]
    rows = [f"- Folders: {', '.join(folders)}"] if folders else []
    if entries := entry_points(workspace, central):
        rows.append(f"- Entry points: {textwrap.shorten('; '.join(entries), 400)}")
    rows.append("- Main files, and what they define:")
    for path in central[: max(budget.tokens // _TOKENS_A_FILE, 6)]:
        rows.append(f"  - `{path}`: {_main_names(searcher, path)}".rstrip(": "))
    return "\n".join(rows[: budget.fitting(rows)])


def _introduction(workspace: Workspace, budget: Budget) -> Observation:
    for path in workspace.listing.paths:
        if re.fullmatch(r"readme(\.\w+)?", path, re.IGNORECASE):
            with contextlib.suppress(ToolError):
                lines = workspace.lines(path, skims=True)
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
    source = [path for path in code if kind_of(path) == Kind.SOURCE and path != "setup.py"] or code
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
        name = entry.chunk.title.removeprefix("module.").removeprefix("exports.").partition(".")[0]
        if name[:1].isalpha() and name != "exports":
            lengths[name] += entry.chunk.end_line - entry.chunk.line + 1
    return ", ".join(name for name, _ in lengths.most_common(_NAMES_A_FILE))
