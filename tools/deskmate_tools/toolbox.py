"""Runs a model's call of a tool. Its mistakes come back as observations, for it to mend."""

import json
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool
from pydantic import ValidationError

from deskmate_tools.errors import ToolError
from deskmate_tools.spans import Observation


class Toolbox:
    def __init__(self, tools: Sequence[BaseTool]) -> None:
        self.tools = {each.name: each for each in tools}

    async def run(self, call: ToolCall) -> Observation:
        chosen = self.tools.get(call["name"])
        if chosen is None:
            return Observation(f"There is no such tool. The tools are {', '.join(self.tools)}.")
        try:
            observation: Observation = await chosen.ainvoke(_repaired(chosen, call["args"]))
        except ToolError as error:
            return Observation(str(error))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            return Observation(f"Wrong arguments. {'; '.join(faults)}. {_usage(chosen)}")
        return observation


def _repaired(tool: BaseTool, given: dict[str, Any]) -> dict[str, Any]:
    """Only what can mean nothing else is repaired. An MCP server judges its own arguments."""
    if isinstance(tool.args_schema, dict):
        return given
    if unknown := [name for name in given if name not in tool.args]:
        raise ToolError(f"Not run: there is no argument {' or '.join(unknown)}. {_usage(tool)}")
    stated = {name: value for name, value in given.items() if value is not None}
    is_json = ".json" in str(given.get("path"))
    return {name: _as_type(tool.args[name], value, is_json) for name, value in stated.items()}


def _as_type(schema: dict[str, Any], value: Any, is_json: bool) -> Any:
    wanted = schema.get("type")
    if wanted == "string" and isinstance(value, dict | list | int if is_json else int):
        return json.dumps(value, ensure_ascii=False, indent=2)
    if wanted == "array" and isinstance(value, str):
        try:
            items = json.loads(value)
        except ValueError:
            items = None
        return items if isinstance(items, list) else [*filter(None, value.splitlines())]
    return value


def _usage(tool: BaseTool) -> str:
    return f"{tool.name} takes: {', '.join(tool.args) or 'nothing'}."
