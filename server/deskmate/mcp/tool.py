"""A tool that an MCP server offers."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class McpTool:
    server: str
    name: str
    description: str
    schema: dict[str, Any]
    is_allowed: bool
    """The settings let it be called without asking."""
    call: Callable[[dict[str, Any]], Awaitable[str]]
    """Raises DeskmateError."""
