"""Offers outside tools to the model. A call leaves the machine only with the user's leave."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain_core.tools import BaseTool

from deskmate.assistant.desk import Desk
from deskmate.assistant.prompts import prompt
from deskmate.errors import DeskmateError
from deskmate.outside.servers import OutsideTool
from deskmate_tools.search.terms import query_terms
from deskmate_tools.spans import Observation

_LONGEST_DESCRIPTION = 300
_LONGEST_ARGUMENTS = 800  # VS Code shows 1,000 characters of a question
_ADDRESSES = r"(ask|query|search|consult|per|according to|look( .{1,60})? up (in|on))"


class _Tool(BaseTool):
    """StructuredTool would keep an argument called `config` for itself."""

    call: Callable[[dict[str, Any]], Awaitable[Observation]]

    def _run(self) -> None:
        raise NotImplementedError("Outside tools are awaited.")

    async def _arun(self, /, **arguments: Any) -> Observation:
        return await self.call(arguments)


async def outside_tools(desk: Desk) -> list[BaseTool]:
    """As many as fit a quarter of the prompt, in the order of the settings."""
    offered = await desk.outside.tools(desk.settings.mcp, desk.transcript.notice)
    tools = list({tool.name: tool for tool in (_as_tool(desk, each) for each in offered)}.values())
    sizes = [f"{tool.name} {tool.description} {json.dumps(tool.args_schema)}" for tool in tools]
    room, fitting = desk.shares.prompt // 4, []
    for tool, text in zip(tools, sizes, strict=True):
        if (size := desk.model.get_num_tokens(text)) <= room:
            fitting.append(tool)
            room -= size
    if left_out := [tool.name for tool in tools if tool not in fitting]:
        desk.transcript.notice(f"Outside tools that had no room: {', '.join(left_out)}.")
    return fitting


def asked_for(text: str, tools: Sequence[BaseTool]) -> str | None:
    """Of a server that the text addresses, the tool that fits it best.

    Its bare name is not enough: `docs` is an ordinary word too.
    """

    def is_addressed(tool: BaseTool) -> bool:
        name = re.escape((tool.metadata or {})["server"])
        return re.search(rf"\b{_ADDRESSES} (the |our )?{name}\b", text, re.IGNORECASE) is not None

    asked, named = set(query_terms(text)), filter(is_addressed, tools)
    fits = {t.name: len(asked & {*query_terms(f"{t.name} {t.description}")}) for t in named}
    return max(fits, key=fits.__getitem__, default=None)


def _as_tool(desk: Desk, tool: OutsideTool) -> BaseTool:
    async def call(arguments: dict[str, Any]) -> Observation:
        # An editor may render a Markdown link, and so hide a part of what would be sent.
        shown = json.dumps(arguments, ensure_ascii=False).replace("](", "]\\u0028")
        if not tool.is_allowed and len(shown) > _LONGEST_ARGUMENTS:
            why = f"{tool.name} was not called: its arguments are too long to show you."
            return Observation("Those arguments are too long. Shorten them.", cut=why)
        question = f"Call {tool.name} on the MCP server {tool.server} with {shown}?"
        if not (tool.is_allowed or await desk.transcript.allow(question)):
            desk.transcript.notice(f"{tool.name} on {tool.server} was not allowed, so not called.")
            return Observation("The user did not allow this call. Answer without it.")
        try:
            text = (await tool.call(arguments)).encode(errors="replace").decode()
        except DeskmateError as error:
            return Observation(str(error), cut=str(error))
        start = desk.budget().start_of(text)
        cut = None if start == text else f"Only the start of what {tool.name} gave was read."
        return Observation(prompt("outside_result", server=tool.server, text=start), cut=cut)

    return _Tool(
        name=re.sub(r"[^a-zA-Z0-9_-]", "_", f"{tool.server}__{tool.name}")[:64],
        description=" ".join(tool.description.split())[:_LONGEST_DESCRIPTION],
        args_schema={"properties": {}, **tool.schema},
        call=call,
        metadata={"server": tool.server},
    )
