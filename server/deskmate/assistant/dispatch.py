"""Sends a turn down its route: a slash command, a fixed edit, or the loop."""

import asyncio
import difflib
import re

from deskmate.assistant.actions.library import Library, command_name
from deskmate.assistant.answering import answer_question
from deskmate.assistant.desk import Desk
from deskmate.assistant.editing.attempts import edit_with
from deskmate.assistant.editing.from_chat import edit_from_chat
from deskmate.assistant.explaining import answer_with, draft_commit
from deskmate.assistant.outcome import Outcome
from deskmate.assistant.own_prompts import run_own_prompt
from deskmate.assistant.targets import find_target
from deskmate.errors import UsageError

Command = tuple[str, str]
"""Its name and its argument."""

_COMMAND = re.compile(r"/([^\s/]{1,255})(?:\s+(.*))?", re.DOTALL)


def command_in(text: str, library: Library) -> Command | None:
    """A path such as /etc/hosts is no command."""
    if not (match := _COMMAND.fullmatch(text)):
        return None
    if (name := command_name(match[1])) in library.descriptions:
        return name, match[2] or ""
    if name in library.faults:
        raise UsageError(library.faults[name])
    if not re.fullmatch(r"[a-z][\w-]*", match[1]):
        return None
    near = difflib.get_close_matches(name, library.descriptions, n=1) or library.descriptions
    raise UsageError(f"There is no /{name}. Try {', '.join(f'/{each}' for each in near)}.")


async def dispatch(desk: Desk, command: Command | None) -> Outcome:
    trace = desk.transcript.trace
    if command is None:
        trace.route = "a request for a change, done by a fixed chain"
        if outcome := await edit_from_chat(desk):
            return outcome
        trace.route = "a question, answered by the loop"
        return await answer_question(desk)
    action, argument = desk.actions[command[0]], command[1]
    trace.route = f"the {'built-in action' if action.is_built_in else 'prompt file'} /{action.name}"
    if action.name == "commit":
        return await draft_commit(desk, action, argument)
    if action.header.yields == "edit":
        return await edit_with(desk, action, *await asyncio.to_thread(find_target, desk, argument))
    return await (answer_with if action.is_built_in else run_own_prompt)(desk, action, argument)
