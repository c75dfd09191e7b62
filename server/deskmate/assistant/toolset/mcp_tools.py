"""Offers the user's MCP servers to the model. A call leaves the machine only with their leave."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain_core.tools import BaseTool

from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.prompt.turn_model import TurnModel
from deskmate.errors import DeskmateError
from deskmate.masking.masks import masker
from deskmate.mcp.tool import McpTool
from deskmate_tools.spans import Observation, encodable

_LONGEST_DESCRIPTION = 300
_LONGEST_ARGUMENTS = 800  # VS Code shows 1,000 characters of a question


class _Tool(BaseTool):
    """StructuredTool would keep an argument called `config` for itself."""

    call: Callable[[dict[str, Any]], Awaitable[Observation]]

    def _run(self) -> None:
        raise NotImplementedError("MCP tools are awaited.")

    async def _arun(self, /, **arguments: Any) -> Observation:
        return await self.call(arguments)


def mcp_tools(offered: Sequence[McpTool], model: TurnModel) -> list[BaseTool]:
    """As many as fit a quarter of the prompt, in the order of the settings."""
    tools = list({tool.name: tool for tool in (_as_tool(model, each) for each in offered)}.values())
    sizes = [f"{tool.name} {tool.description} {json.dumps(tool.args_schema)}" for tool in tools]
    room, fitting = model.tokens.prompt // 4, []
    for tool, text in zip(tools, sizes, strict=True):
        if (size := model.count(text)) <= room:
            fitting.append(tool)
            room -= size
    if left_out := [tool.name for tool in tools if tool not in fitting]:
        model.log.notice(f"MCP tools that had no room: {', '.join(left_out)}.")
    return fitting


def _as_tool(model: TurnModel, tool: McpTool) -> BaseTool:
    async def call(arguments: dict[str, Any]) -> Observation:
        arguments = await asyncio.to_thread(masker().masked, arguments)
        for notice in masker().news():
            model.log.notice(notice)
        # An editor may render a Markdown link, and so hide a part of what would be sent.
        shown = json.dumps(arguments, ensure_ascii=False).replace("](", "]\\u0028")
        if not tool.is_allowed and len(shown) > _LONGEST_ARGUMENTS:
            why = f"{tool.name} was not called: its arguments are too long to show you."
            return Observation("Those arguments are too long. Shorten them.", cut=why)
        question = f"Call {tool.name} on the MCP server {tool.server} with {shown}?"
        if not (tool.is_allowed or await model.log.allow(question)):
            model.log.notice(
                f"{tool.name} on {tool.server} was not allowed, so not called. "
                "The `allow` setting permits a tool."
            )
            return Observation("The user did not allow this call. Answer without it.")
        try:
            text = encodable(masker().restored(await tool.call(arguments)))
        except DeskmateError as error:
            return Observation(str(error), cut=str(error))
        start = model.budget().start_of(text)
        cut = None if start == text else f"Only the start of what {tool.name} gave was read."
        return Observation(prompt("outside_result", server=tool.server, text=start), cut=cut)

    return _Tool(
        name=re.sub(r"[^a-zA-Z0-9_-]", "_", f"{tool.server}__{tool.name}")[:64],
        description=" ".join(tool.description.split())[:_LONGEST_DESCRIPTION],
        args_schema={"properties": {}, **tool.schema},
        call=call,
        metadata={"server": tool.server},
    )
