"""The ReAct loop: thought, calls and observations, until the model answers and its change holds."""

import asyncio

from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.prompt.turn_model import ending_of
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.assistant.toolset.dialogue import Dialogue
from deskmate.assistant.toolset.proposing_tools import CHECK_TOOL
from deskmate.assistant.turn.result import Ending

_MOST_ALIKE = 3  # replies in a row with the very same calls


async def run_loop(dialogue: Dialogue, files: WorkingFiles | None) -> Ending:
    """`files` is None where nothing can be proposed."""
    made, reported = list[object](), set[tuple[str, ...]]()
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
        elif (problems := await _problems(files)) and problems not in reported:
            reported.add(problems)
            dialogue.tell(CHECK_TOOL, prompt("failed_checks", problems="\n".join(problems)))
        elif files and files.is_touched and not reply.text.strip():
            return Ending.ANSWERED  # the proposal speaks for itself
        else:
            return ending_of(reply, dialogue.log)
        if dialogue.is_out_of_time:
            return await dialogue.conclude(Ending.OUT_OF_TIME)
    return await dialogue.conclude(Ending.OUT_OF_STEPS)


async def _problems(files: WorkingFiles | None) -> tuple[str, ...]:
    if files is None or not files.is_touched:
        return ()
    proposal = await asyncio.to_thread(files.proposal, files.copy.changes())
    files.is_fixing |= bool(proposal.problems)
    return proposal.problems
