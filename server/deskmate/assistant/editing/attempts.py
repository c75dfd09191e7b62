"""Actions that yield an edit: ask, place, check, and ask again with the error."""

import asyncio
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from deskmate.assistant.actions.format import Action
from deskmate.assistant.chain import Chain
from deskmate.assistant.desk import Desk
from deskmate.assistant.editing.placements.docstring import docstring
from deskmate.assistant.editing.placements.placement import Placement
from deskmate.assistant.editing.placements.rewrite import rewrite
from deskmate.assistant.editing.placements.signature import signature
from deskmate.assistant.editing.placements.tests import tests
from deskmate.assistant.explaining import definitions_used
from deskmate.assistant.memory.recalling import facts_for
from deskmate.assistant.outcome import Outcome
from deskmate.assistant.prompts import prompt
from deskmate.assistant.targets import Target
from deskmate.assistant.turn import Ending
from deskmate.edits.checks import RejectedError, UnchangedError, propose
from deskmate.edits.proposal import FileChange, Proposal
from deskmate.errors import UsageError
from deskmate_memory.records import StoredRewrite
from deskmate_tools.spans import Observation
from deskmate_tools.syntax import syntax_errors

TRIES = 3
_RETRY_TEMPERATURE = 0.5  # at 0, a small model repeats itself whatever it is told
_WRITTEN_INSTRUCTION = re.compile(
    r"\s*(?:#|//|--|/\*|<!--|;)\s*deskmate:\s*(.+?)\s*(?:\*/|-->)?", re.I
)


async def edit_with(desk: Desk, action: Action, target: Target, instruction: str) -> Outcome:
    try:
        change = await attempt(desk, action, target, instruction)
    except RejectedError as error:
        return give_up(desk, error)
    return await offer(desk, [change], remembered(action, change, instruction))


async def attempt(
    desk: Desk,
    action: Action,
    target: Target,
    instruction: str,
    tolerated: Collection[str] = (),
) -> FileChange:
    """Raises the last try's RejectedError."""
    shown = None
    if action.name == "edit" and not instruction.strip():
        target, instruction, shown = _from_comment(target)
    if action.header.offered == "diagnostic" and not (target.diagnostics or instruction):
        raise UsageError("No problem is reported there. Say what is wrong: /fix it fails on []")
    placement = await asyncio.to_thread(_placement, desk, action, target, instruction)
    chain, transcript = Chain(desk, action), desk.transcript
    used = Observation("")
    if not action.is_built_in:
        used = await asyncio.to_thread(definitions_used, desk, action, target)
    instruction = "\n".join(filter(None, [instruction, facts_for(desk, instruction)]))
    variables = {
        "selection": shown or placement.shown,
        **target.variables(instruction),
        "definitions": "\n\n".join(filter(None, [used.text, _surroundings(target)])),
    }
    size = await asyncio.to_thread(desk.model.get_num_tokens, variables["selection"])
    options = dict(placement.options)
    if action.header.place == "rewrite" and target.lines:
        options["max_tokens"] = size * 3 // 2 + desk.shares.reply // 3
        if chain.room(variables, examples=False) < size * 2 // 3:
            raise UsageError(
                f"Lines {target.first}-{target.last} of {target.source.name} and their rewrite "
                "do not fit the model's window. Select less, or raise the `window` setting."
            )
    transcript.observe(Observation("", (*target.spans, *used.spans)))
    variables = await chain.after_steps(variables)
    transcript.prompt = chain.request(variables).text
    error: RejectedError = UnchangedError()
    for number in range(TRIES):
        written = 0

        def show(text: str, label: str = "Trying again" if number else "Writing") -> None:
            nonlocal written
            written += len(text)
            transcript.progress(label, min(written / len(variables["selection"]), 0.99))

        reply = await chain.run(variables, show, **options)
        try:
            if reply.response_metadata.get("finish_reason") == "length":
                raise RejectedError("it ran out of tokens before the end")
            change = await asyncio.to_thread(placement.place, str(reply.text))
            await asyncio.to_thread(propose, [change], syntax_errors, tolerated)
            return change
        except RejectedError as rejection:
            error = rejection
        variables["instruction"] = prompt("retry", instruction=instruction, error=error)
        options |= another_try(desk, number)
    raise error


def another_try(desk: Desk, number: int) -> dict[str, Any]:
    temperature = max(desk.settings.temperature, _RETRY_TEMPERATURE)
    return {"temperature": temperature, "seed": (desk.settings.seed or 0) + number}


def _placement(desk: Desk, action: Action, target: Target, instruction: str) -> Placement:
    if action.header.place == "tests":
        return tests(target, desk.workspace)
    if action.header.place == "rewrite":
        return rewrite(target, instruction)
    return docstring(target) if action.header.place == "docstring" else signature(target)


def _surroundings(target: Target) -> str:
    if (
        target.first < target.last
        or not (target.before or target.after)
        or not target.source.in_workspace
    ):
        return ""
    return prompt("surroundings", lines=target.fenced(target.lines[:5]))


def _from_comment(target: Target) -> tuple[Target, str, str]:
    """An editor with no plugin cannot ask for an instruction, so it is written in the code."""
    wider = replace(target, first=max(target.first - target.source.in_workspace, 1))
    for each in (target, wider):
        for index, line in enumerate(each.lines):
            if match := _WRITTEN_INSTRUCTION.fullmatch(line):
                rest = each.lines[:index] + each.lines[index + 1 :]
                return replace(each, before="", after=""), match[1], each.fenced(rest)
    raise UsageError(
        "Say what to change: /edit INSTRUCTION, or a comment `deskmate: INSTRUCTION` in the code."
    )


def remembered(action: Action, change: FileChange, instruction: str) -> tuple[StoredRewrite, ...]:
    if action.header.place != "rewrite":
        return ()
    source, target = change.source, change.targets[-1]
    rewrite = StoredRewrite(
        name=source.name,
        instruction=instruction
        if action.name == "edit"
        else f"{action.name} {instruction}".strip(),
        line=target.start + 1,
        old=tuple(source.lines[target.start : target.end]),
        new=target.new,
    )
    return (rewrite,)


async def offer(
    desk: Desk, changes: Sequence[FileChange], rewrites: tuple[StoredRewrite, ...] = ()
) -> Outcome:
    try:
        proposal = await asyncio.to_thread(propose, changes, syntax_errors)
    except RejectedError as error:
        return give_up(desk, error)
    desk.transcript.say(describe(proposal))
    return Outcome(Ending.ANSWERED, proposal=proposal, rewrites=rewrites)


def describe(proposal: Proposal) -> str:
    names = ", ".join(
        f"`{change.source.name}`" + " (new)" * (not change.source.exists)
        for change in proposal.changes
    )
    checked = f"Checked: {'; '.join(proposal.checks)}. It has not been run."
    return "\n\n".join([f"Proposed a change to {names}.", *proposal.warnings, checked])


def give_up(desk: Desk, error: RejectedError) -> Outcome:
    if isinstance(error, UnchangedError):
        desk.transcript.say("No change: the model left the code as it was.")
        return Outcome(Ending.NO_CHANGE)
    desk.transcript.say(f"No valid edit was found. The last try was rejected because {error}.")
    return Outcome(Ending.NO_VALID_EDIT)
