"""The ReAct loop: thought, calls and observations, until the model answers and its change holds."""

import asyncio

from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.prompt.turn_model import ending_of
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.assistant.toolset.checks import Checks
from deskmate.assistant.toolset.dialogue import Dialogue
from deskmate.assistant.turn.result import Ending

_MOST_ALIKE = 3  # replies in a row with the very same calls


async def run_loop(dialogue: Dialogue, files: WorkingFiles | None) -> Ending:
    """`files` is None where nothing can be proposed."""
    made: list[object] = []
    checks = Checks(files)
    for _ in range(dialogue.limits.steps):
        reply = await dialogue.ask()
        made.append([(call["name"], call["args"]) for call in reply.tool_calls])
        if reply.tool_calls and made[-_MOST_ALIKE:] == made[-1:] * _MOST_ALIKE:
            await dialogue.take(reply, "Not run: you have just made this call twice.")
            return await dialogue.conclude(Ending.REPEATED_CALL)
        if reply.tool_calls:
            await dialogue.take(reply)
        elif reply.invalid_tool_calls:
            return await dialogue.conclude(Ending.BROKEN_CALL)
        elif failed := await asyncio.to_thread(checks.news):
            dialogue.tell(failed.tool, prompt("failed_checks", problems=failed.problems))
        elif files and files.is_touched and not reply.text.strip():
            return Ending.ANSWERED  # the proposal speaks for itself
        else:
            return ending_of(reply, dialogue.log)
        if dialogue.is_out_of_time:
            return await dialogue.conclude(Ending.OUT_OF_TIME)
    return await dialogue.conclude(Ending.OUT_OF_STEPS)
