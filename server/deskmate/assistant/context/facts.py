"""What the system prompt holds beside our own words: AGENTS.md, and the user's facts."""

from collections.abc import Sequence

from deskmate.assistant.context.prompts import prompt
from deskmate.assistant.context.turn_model import TurnModel
from deskmate_memory.facts import Fact
from deskmate_tools.errors import ToolError
from deskmate_tools.workspace import Workspace

_FILE = "AGENTS.md"


def workspace_notes(workspace: Workspace | None, model: TurnModel) -> str:
    if workspace is None or not (workspace.root / _FILE).exists():
        return ""
    try:
        text = "\n".join(line.rstrip() for line in workspace.lines(_FILE) if line.strip())
    except ToolError as error:
        model.log.notice(str(error))
        return ""
    shown = model.budget(model.tokens.notes).start_of(text)
    if shown != text:
        model.log.notice(f"{_FILE} is long: its first {model.tokens.notes} tokens were used.")
    return shown and prompt("notes", notes=shown)


def fact_list(facts: Sequence[Fact], model: TurnModel) -> str:
    """The newest that fit. An older one still comes back when a question has its words."""
    rows, room = list[str](), model.tokens.facts
    for fact in reversed(facts):
        if (size := model.count(fact.text) + 2) <= room:
            rows.insert(0, f"- {fact.text}")
            room -= size
    if left_out := len(facts) - len(rows):
        model.log.notice(f"Facts left out of the prompt unless they are asked about: {left_out}.")
    return prompt("facts", facts="\n".join(rows)) if rows else ""
