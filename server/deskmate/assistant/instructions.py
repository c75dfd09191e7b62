"""The system prompt: our own words, the workspace's AGENTS.md, and the user's facts."""

from deskmate.assistant.desk import Desk
from deskmate.assistant.prompts import prompt
from deskmate_tools.errors import ToolError

_FILE = "AGENTS.md"


def workspace_notes(desk: Desk) -> str:
    workspace = desk.workspace
    if workspace is None or not (workspace.root / _FILE).exists():
        return ""
    try:
        text = "\n".join(line.rstrip() for line in workspace.lines(_FILE) if line.strip())
    except ToolError as error:
        desk.transcript.notice(str(error))
        return ""
    shown = desk.budget(desk.shares.notes).start_of(text)
    if shown != text:
        desk.transcript.notice(f"{_FILE} is long: its first {desk.shares.notes} tokens were used.")
    return shown and prompt("notes", notes=shown)


def fact_list(desk: Desk) -> str:
    """The newest that fit. An older one still comes back when a question has its words."""
    rows, room = list[str](), desk.shares.facts
    for fact in reversed(desk.facts):
        if (size := desk.model.get_num_tokens(fact.text) + 2) <= room:
            rows.insert(0, f"- {fact.text}")
            room -= size
    if left_out := len(desk.facts) - len(rows):
        desk.transcript.notice(
            f"Facts left out of the prompt unless they are asked about: {left_out}."
        )
    return prompt("facts", facts="\n".join(rows)) if rows else ""
