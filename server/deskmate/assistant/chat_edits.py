"""Requests for a change, in plain words, that code can turn into fixed edits.

What is left over goes to the loop, where the model proposes edits with its tool.
"""

import asyncio
import contextlib
import re

from deskmate.assistant import routing
from deskmate.assistant.actions import Action, built_in
from deskmate.assistant.callers import update_callers
from deskmate.assistant.desk import Desk
from deskmate.assistant.editing import attempt, edit_with, give_up, offer, remembered
from deskmate.assistant.focus import open_file, open_focus
from deskmate.assistant.outcome import Outcome
from deskmate.assistant.prompts import prompt
from deskmate.assistant.targets import Target, definitions_named, find_target
from deskmate.edits.checks import RejectedError
from deskmate_memory.records import StoredRewrite
from deskmate_tools.errors import ToolError
from deskmate_tools.search.ranking import identifiers

_CALLERS = re.compile(
    r"[,;]? *(and |then )*(also )?(update|fix|change|adjust|in) (all )?(of )?(its|the|their|all) "
    r"(callers?|call sites|uses|usages|references)\W*$",
    re.IGNORECASE,
)
_NARROWER = {
    "docstring": re.compile(r"^\W*(add|write) (a |the )?(docstring|doc comment)", re.I),
    "annotate": re.compile(r"^\W*add (the )?(type (hints|annotations)|types)", re.I),
    "tests": re.compile(r"^\W*(add|write) (a |some )?(unit )?tests? (for|of|to)", re.I),
}
_NEEDS_THE_LOOP = re.compile(r"\b(new (file|module)|create|move|everywhere|all files)\b", re.I)
_OBJECT = re.compile(r"(?:^\W*\w+|\b(?:to|in|of|for|function|method|class)) `?([\w.]*\w)")


async def edit_from_chat(desk: Desk) -> Outcome | None:
    text = desk.question.text
    last = next(reversed(desk.recent.turns.values()), None)
    if last and last.proposal and last.proposal.rewrites and routing.refines(text):
        return await _refine(desk, last.proposal.rewrites[0])
    if not routing.asks_for_edit(text) or _NEEDS_THE_LOOP.search(text):
        return None
    target = await asyncio.to_thread(_find, desk)
    if target is None:
        return None
    for name, pattern in _NARROWER.items():
        if pattern.search(text):
            return await edit_with(desk, built_in()[name], target, "")
    return await _edit(desk, built_in()["edit"], target, text)


async def _edit(desk: Desk, action: Action, target: Target, request: str) -> Outcome:
    instruction = _CALLERS.sub("", request)
    try:
        change = await attempt(desk, action, target, instruction)
    except RejectedError as error:
        return give_up(desk, error)
    rewrites, changes = remembered(action, change, request), [change]
    if instruction != request:
        first_prompt = desk.transcript.prompt
        changes = await update_callers(desk, target, change, instruction)
        desk.transcript.prompt = first_prompt
    return await offer(desk, changes, rewrites)


def _find(desk: Desk) -> Target | None:
    """The selection, the one definition that the request names, or the one that it points at."""
    focus, text = desk.question.focus, desk.question.text
    if focus and focus.lines:
        return find_target(desk, "")[0]
    if searcher := desk.searcher:
        files = [name for name, _, _ in routing.paths_in(text)]
        objects = _OBJECT.findall(text)
        marked = [*identifiers(text)]
        for names in ([o for o in objects if "." in o], marked, objects):
            found = [target for name in names[:8] for target in definitions_named(searcher, name)]
            here = [
                t for t in found if t.source.name.endswith((*files, focus.name if focus else "\0"))
            ]
            if found:
                places = {(t.source.name, t.first): t for t in here or found}
                return next(iter(places.values())) if len(places) == 1 else None
    if focus and focus.cursor and routing.points_at_document(text):
        return find_target(desk, "")[0]
    return None


async def _refine(desk: Desk, earlier: StoredRewrite) -> Outcome | None:
    focus, source = desk.question.focus, None
    with contextlib.suppress(ToolError):
        if desk.workspace:
            source = await asyncio.to_thread(open_file, desk.workspace, earlier.name)
    if source is None and focus and focus.name == earlier.name:
        source = await asyncio.to_thread(open_focus, focus, desk.workspace)
    refinement = routing.refinement_in(desk.question.text)
    callers = _CALLERS.search(earlier.instruction)
    both = prompt(
        "refine", instruction=_CALLERS.sub("", earlier.instruction), refinement=refinement
    )
    # If it was applied, the new text is what there is to refine.
    options = [(earlier.new, refinement), (earlier.old, both + (callers[0] if callers else ""))]
    for block, request in sorted(options, key=lambda option: -len(option[0])):
        lines = source.lines if source and block else []
        starts = [i for i in range(len(lines)) if tuple(lines[i : i + len(block)]) == block]
        if source and starts:
            start = min(starts, key=lambda index: abs(index + 1 - earlier.line))
            target = Target(source, start + 1, start + len(block))
            return await _edit(desk, built_in()["edit"], target, request)
    return None
