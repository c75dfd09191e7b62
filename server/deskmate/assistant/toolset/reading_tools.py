"""The read-only tools that a turn offers to the model."""

import re

from langchain_core.tools import BaseTool, tool

from deskmate.assistant.prompt.focus import open_focus
from deskmate.assistant.prompt.recalling import Recaller
from deskmate.assistant.proposals import review
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.assistant.toolset import following, frames, symbols
from deskmate.assistant.turn.request import Focus
from deskmate_tools.spans import Budget, Observation, Span, shorten
from deskmate_tools.toolbox import calculate, workspace_tools
from deskmate_tools.workspace import Workspace

_MOST_FOR_A_CHAIN = 3000  # tokens


def reading_tools(
    files: WorkingFiles | None, focus: Focus | None, recaller: Recaller, budget: Budget
) -> list[BaseTool]:
    if files is None:
        return [calculate]

    @tool
    def diagnostics() -> Observation:
        """List the editor's errors and warnings for the current file, before any proposal."""
        return problems(focus, files.original.workspace, budget)

    @tool
    def recall(query: str) -> Observation:
        """Find what was said in this workspace's other threads."""
        return recaller.from_other_threads(query)

    @tool
    def review_changes() -> Observation:
        """Show each uncommitted definition before and after, its callers, and what it breaks."""
        return review.review_changes(files, budget, recaller.model.log)

    @tool
    def find_symbol(name: str) -> Observation:
        """Find a name's definition and uses. A dependency's dotted name gives its source."""
        return symbols.find_symbol(files.code, budget, name)

    @tool
    def follow_calls(name: str) -> Observation:
        """Show a function, and the chain of the functions that it calls."""
        found = files.code.outlines.called(name)
        owner = re.split(r"\W+", f".{name.strip('() ')}")[-2]
        if not found or owner not in re.split(r"\W", f" {found[0].path} {found[0].title}"):
            return symbols.find_symbol(files.code, budget, name)  # it may be a dependency's
        return following.follow_calls(files.code, budget.at_most(_MOST_FOR_A_CHAIN), found[0])

    @tool
    def read_frames(trace: str) -> Observation:
        """Show the code at each frame of a stack trace."""
        return frames.read_frames(files.code, budget, trace)

    own = [find_symbol, follow_calls, read_frames, review_changes, calculate, diagnostics, recall]
    return [*workspace_tools(lambda: files.searcher, budget), *own]


def problems(focus: Focus | None, workspace: Workspace | None, budget: Budget) -> Observation:
    if not focus or not focus.diagnostics:
        return Observation("The editor has reported no problems.")
    source = open_focus(focus, workspace)  # a secret file's messages quote its text
    found = [each for each in focus.diagnostics if each.line <= len(source.lines)]
    spans = [Span.of(source.name, source.lines, each.line, each.line) for each in found]
    rows = [
        f"{source.name}:{span.line}: {shorten(each.message)}\n    {shorten(span.text.strip())}"
        for each, span in zip(found, spans, strict=True)
    ]
    count = budget.fitting(rows)
    cut = f"{len(rows) - count} more problems were left out." if count < len(rows) else None
    return Observation("\n".join(rows[:count]), tuple(spans[:count]), cut)
