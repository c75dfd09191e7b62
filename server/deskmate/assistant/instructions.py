"""The system prompt: our own words, then the workspace's AGENTS.md."""

from deskmate.assistant.desk import Desk
from deskmate.assistant.prompts import prompt
from deskmate_tools.errors import ToolError

_FILE = "AGENTS.md"


def instructions(desk: Desk) -> str:
    notes = workspace_notes(desk)
    return f"{prompt('system')}\n\n{notes}".strip()


def workspace_notes(desk: Desk) -> str:
    workspace = desk.workspace
    if workspace is None or not (workspace.root / _FILE).exists():
        return ""
    try:
        lines = [line.rstrip() for line in workspace.lines(_FILE) if line.strip()]
    except ToolError as error:
        desk.transcript.notice(str(error))
        return ""
    room = desk.shares.notes
    count = desk.budget(room).fitting(lines[:room])
    if desk.model.get_num_tokens("".join(lines[:1])) > room:
        count = 0
    if count < len(lines):
        desk.transcript.notice(f"{_FILE} is long: only its first {room} tokens were used.")
    text = "\n".join(lines[:count]) or "".join(lines[:1])[:room]
    return prompt("notes", notes=text) if text else ""
