"""The tools that a turn offers to the model."""

from collections.abc import Awaitable, Callable

from langchain_core.tools import BaseTool, tool

from deskmate.assistant.desk import Desk
from deskmate.assistant.focus import open_focus
from deskmate.assistant.memory.recalling import recall_elsewhere
from deskmate_tools.spans import Observation, Span, shorten
from deskmate_tools.toolbox import calculate, workspace_tools

# A model that was not trained on tools cannot choose among more. The server runs the others for
# it, where the question's wording calls for one.
_FOR_UNTRAINED = ("search", "read_file", "grep", "list_files", "calculate")


def reading_tools(
    desk: Desk, look_into: Callable[[str], Awaitable[Observation]] | None
) -> list[BaseTool]:
    @tool
    def diagnostics() -> Observation:
        """List the editor's errors and warnings for the current file."""
        return problems(desk)

    @tool
    async def investigate(question: str) -> Observation:
        """Have one part of a larger question answered, with its sources."""
        assert look_into is not None
        return await look_into(question)

    @tool
    def recall(query: str) -> Observation:
        """Find what was said in this workspace's other threads."""
        return recall_elsewhere(desk, query)

    tools = [calculate]
    if desk.searcher:
        tools = [*workspace_tools(desk.searcher, desk.budget()), calculate, diagnostics, recall]
        tools += [investigate] if look_into else []
    return [each for each in tools if desk.model.knows_tools or each.name in _FOR_UNTRAINED]


def problems(desk: Desk) -> Observation:
    focus = desk.question.focus
    if not focus or not focus.diagnostics:
        return Observation("The editor has reported no problems.")
    source = open_focus(focus, desk.workspace)  # a secret file's messages quote its text
    found = [each for each in focus.diagnostics if each.line <= len(source.lines)]
    spans = [Span.of(source.name, source.lines, each.line, each.line) for each in found]
    rows = [
        f"{source.name}:{span.line}: {shorten(each.message)}\n    {shorten(span.text.strip())}"
        for each, span in zip(found, spans, strict=True)
    ]
    count = desk.budget().fitting(rows)
    cut = f"{len(rows) - count} more problems were left out." if count < len(rows) else None
    return Observation("\n".join(rows[:count]), tuple(spans[:count]), cut)
