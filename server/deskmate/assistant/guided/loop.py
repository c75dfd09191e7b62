"""The loop for a model that calls tools in circles, or not at all unless it is told to."""

from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.prompt.turn_model import ending_of
from deskmate.assistant.toolset.dialogue import Dialogue
from deskmate.assistant.turn.result import Ending


async def run_loop(dialogue: Dialogue, first_choice: str, question: str) -> Ending:
    """With "none" the model should answer at once, but a server may call a tool anyway."""
    made = []
    for step in range(dialogue.limits.steps):
        reply = await dialogue.ask("auto" if step else first_choice)
        if reply.invalid_tool_calls and not reply.tool_calls:
            return await dialogue.conclude(Ending.BROKEN_CALL)
        if not reply.tool_calls:
            return ending_of(reply, dialogue.log)
        calls = [(call["name"], call["args"]) for call in reply.tool_calls]
        if all(call in made for call in calls):
            await dialogue.take(reply, "Not run: you have made this call already.")
            return await dialogue.conclude(Ending.REPEATED_CALL)
        made += calls
        await dialogue.take(reply)
        if first_choice not in ("auto", "none"):  # a model that had to be told would call again
            return ending_of(
                await dialogue.answer(prompt("from_result", question=question)), dialogue.log
            )
        if dialogue.is_out_of_time:
            return await dialogue.conclude(Ending.OUT_OF_TIME)
    return await dialogue.conclude(Ending.OUT_OF_STEPS)
