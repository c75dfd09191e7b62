"""Sends a turn down its route: a slash command, a fixed edit, or the loop."""

import asyncio
import difflib
import re

from deskmate.assistant.actions import commands
from deskmate.assistant.answering import answer_question
from deskmate.assistant.chat_edits import edit_from_chat
from deskmate.assistant.desk import Desk
from deskmate.assistant.editing import edit_with
from deskmate.assistant.explaining import answer_with, draft_commit
from deskmate.assistant.memory.commands import DESCRIPTIONS, fact_in
from deskmate.assistant.outcome import Outcome
from deskmate.assistant.targets import find_target
from deskmate.errors import UsageError

_COMMAND = re.compile(r"/([a-z][\w-]*)(?:\s+(.*))?", re.DOTALL)


def descriptions() -> dict[str, str]:
    return {name: action.description for name, action in commands().items()} | DESCRIPTIONS


def command_in(text: str) -> tuple[str, str] | None:
    """Its name and its argument. A path such as /etc/hosts is no command."""
    if fact := fact_in(text):
        return "remember", fact
    if not (match := _COMMAND.fullmatch(text)):
        return None
    if match[1] not in (known := descriptions()):
        near = difflib.get_close_matches(match[1], known, n=1) or known
        raise UsageError(f"There is no /{match[1]}. Try {', '.join(f'/{name}' for name in near)}.")
    return match[1], match[2] or ""


async def dispatch(desk: Desk) -> Outcome:
    if not (command := command_in(desk.question.text)):
        return await edit_from_chat(desk) or await answer_question(desk)
    action, argument = commands()[command[0]], command[1]
    if action.name == "commit":
        return await draft_commit(desk, action, argument)
    if action.yields == "answer":
        return await answer_with(desk, action, argument)
    return await edit_with(desk, action, *await asyncio.to_thread(find_target, desk, argument))
