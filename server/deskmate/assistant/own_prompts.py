"""Runs a prompt file of the user's or the workspace's that yields an answer."""

import asyncio

from deskmate.assistant.actions.format import Action
from deskmate.assistant.chain import Chain
from deskmate.assistant.desk import Desk
from deskmate.assistant.explaining import definitions_used
from deskmate.assistant.loop import ending_of
from deskmate.assistant.outcome import Outcome
from deskmate.assistant.targets import NoTargetError, Target, find_target
from deskmate.assistant.turn import Citation
from deskmate.errors import UsageError
from deskmate_tools.spans import Observation, Span

_OF_A_TARGET = {"selection", "file", "language", "diagnostics", "definitions"}


async def run_own_prompt(desk: Desk, action: Action, argument: str) -> Outcome:
    chain, transcript, offered = Chain(desk, action), desk.transcript, action.header.offered
    variables, needs_target = {"instruction": argument}, bool(action.variables & _OF_A_TARGET)
    if needs_target or offered != "never":
        try:
            found = await asyncio.to_thread(
                find_target, desk, argument, whole_file=offered == "file"
            )
            variables = await asyncio.to_thread(_variables, desk, action, *found)
        except NoTargetError:
            if needs_target:
                raise
            transcript.notice("No code went with the prompt: none is selected, or has that name.")
    variables = await chain.after_steps(variables)
    transcript.prompt = chain.request(variables).text
    ending = ending_of(await chain.run(variables, transcript.say), transcript)
    cited = [Citation(path=s.path, line=s.line, end_line=s.end_line) for s in transcript.spans]
    return Outcome(ending, cited)


def _variables(desk: Desk, action: Action, target: Target, instruction: str) -> dict[str, str]:
    """Only its author knows how such a prompt could be done in parts, so a long text is cut."""
    chain, used = Chain(desk, action), definitions_used(desk, action, target)
    variables = target.variables(instruction) | {"definitions": used.text, "selection": ""}
    room = chain.room(variables, examples=False) - chain.reply_tokens
    room -= chain.step_tokens * len(action.steps)
    room = room // max(action.template.count("{selection}"), 1) - 20
    room -= max(map(desk.model.get_num_tokens, action.steps.values()), default=0)
    if room < 50:
        raise UsageError(f"/{action.name} leaves no room for the text. Raise `window`.")
    lines = [desk.budget(room).shortened(line) for line in target.selected[:room]]
    lines = lines[: desk.budget(room).fitting(lines)]
    last, source = target.first + len(lines) - 1, target.source
    if lines != target.selected[: len(lines)]:
        desk.transcript.notice("The ends of very long lines were left out.")
    if last < target.last:
        desk.transcript.notice(f"Lines {last + 1}-{target.last} were left out: it is too long.")
    shown = [Span.of(source.name, source.lines, target.first, last)] if target.spans else []
    desk.transcript.observe(Observation("", (*shown, *used.spans)))
    return variables | {"selection": target.fenced(lines)}
