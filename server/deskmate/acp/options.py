"""What a client may choose for a session, and what it brings to one."""

import contextlib
import re
from collections.abc import Iterable

from acp import schema

from deskmate.errors import DeskmateError, UsageError
from deskmate.folders import Folders
from deskmate.model.choices import Choice, list_choices
from deskmate.model.store import ModelStore
from deskmate.settings import McpServer, load_settings

MODE, MODEL = "mode", "model"
UNCHOSEN = "(default)"
_MODES = [
    schema.SessionMode(id="default", name="Default", description="Answer, and propose changes"),
    schema.SessionMode(id="plan", name="Plan", description="Explore, and answer with a plan"),
]


def is_planning(mode: object) -> bool:
    if mode not in [each.id for each in _MODES]:
        raise UsageError(f"There is no mode `{mode}`. Choose `default` or `plan`.")
    return mode == "plan"


def modes(plans: bool) -> schema.SessionModeState:
    return schema.SessionModeState(current_mode_id=_MODES[plans].id, available_modes=_MODES)


async def config_options(
    folders: Folders, plans: bool
) -> list[schema.SessionConfigOptionSelect | schema.SessionConfigOptionBoolean]:
    lists = {MODE: [Choice(m.id, m.description or "", m is _MODES[plans]) for m in _MODES]}
    with contextlib.suppress(DeskmateError):  # the first turn tells of a wrong setting
        models = await list_choices(load_settings(folders.settings), ModelStore(folders.models))
        if not any(choice.current for choice in models):
            models.insert(0, Choice(UNCHOSEN, "None is chosen yet", True))
        lists[MODEL] = models
    return [
        schema.SessionConfigOptionSelect(
            id=key,
            name=key.title(),
            category=key,
            current_value=next(choice.name for choice in choices if choice.current),
            options=[
                schema.SessionConfigSelectOption(value=c.name, name=c.name, description=c.detail)
                for c in choices
            ],
        )
        for key, choices in lists.items()
    ]


def mcp_servers(named: Iterable[object]) -> dict[str, McpServer]:
    """None has leave to be called without asking."""
    servers: dict[str, McpServer] = {}
    for each in named:
        if isinstance(each, schema.McpServerStdio):
            env = {variable.name: variable.value for variable in each.env}
            server = McpServer(command=each.command, args=each.args, env=env)
        elif isinstance(each, schema.HttpMcpServer):
            server = McpServer(url=each.url, headers={h.name: h.value for h in each.headers})
        else:
            raise UsageError("An MCP server must speak on standard input or over Streamable HTTP.")
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", each.name)[:27] or "mcp"
        servers[f"{name}-{len(servers)}" if name in servers else name] = server
    return servers
