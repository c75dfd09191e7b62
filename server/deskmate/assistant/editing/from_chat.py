"""Requests for a change, in plain words, that code can turn into fixed edits.

What is left over goes to the loop, where the model proposes edits with its tool.
"""

import asyncio
import contextlib
import re

from deskmate.assistant import routing
from deskmate.assistant.actions.format import Action
from deskmate.assistant.actions.library import built_in
from deskmate.assistant.desk import Desk
from deskmate.assistant.editing.attempts import attempt, edit_with, give_up, offer, remembered
from deskmate.assistant.editing.callers import update_callers
from deskmate.assistant.focus import file_named, open_file, open_focus
from deskmate.assistant.outcome import Outcome
from deskmate.assistant.prompts import prompt
from deskmate.assistant.targets import Target, definitions_named, find_target
from deskmate.edits.checks import RejectedError
from deskmate.errors import UsageError
from deskmate_memory.records import StoredRewrite
from deskmate_tools.errors import ToolError
from deskmate_tools.search.query import identifiers
from deskmate_tools.syntax import language_of

_CALLERS = re.compile(
    r"[,;.]? *(and |then )*(also )?(update|fix|change|adjust|in) (all )?(of )?(its |the |their )?"
    rf"({routing.WORDS_FOR_CALLERS})\b",
    re.IGNORECASE,
)
_NARROWER = {
    "docstring": re.compile(r"^\W*(add|write) (a |the )?(docstring|doc comment)", re.I),
    "annotate": re.compile(r"^\W*add (the )?(type (hints|annotations)|types)", re.I),
    "tests": re.compile(r"^\W*(add|write) (a |some )?(unit )?tests? (for|of|to)", re.I),
}
_NEEDS_THE_LOOP = re.compile(r"\b(new (file|module)|create|move|everywhere|all files)\b", re.I)
_PLACE = re.compile(r"\b(?:to|in|of|for|from|function|method|class) `?([\w.]*\w)")
_OBJECT = re.compile(r"^\W*(?!add|use|(?:remove|delete) \S+ from )\w+ `?([\w.]*\w)", re.IGNORECASE)


async def edit_from_chat(desk: Desk) -> Outcome | None:
    text = desk.question.text
    last = desk.recent.last
    if last and last.proposal and last.proposal.rewrites and routing.refines(text):
        earlier, text = last.proposal.rewrites[0], routing.refinement_in(text)
        other = await asyncio.to_thread(_named, desk, _PLACE.findall(text))
        if not other or any(other.lines[0] in block for block in (earlier.old, earlier.new)):
            return await _refine(desk, earlier)
    if not desk.model.knows_tools and (empty := await asyncio.to_thread(_new_file, desk, text)):
        return await edit_with(desk, built_in()["_create"], empty, text)
    if not routing.asks_for_edit(text) or _NEEDS_THE_LOOP.search(text):
        return None
    target = await asyncio.to_thread(_find, desk, text)
    if target is None:
        return None
    for name, pattern in _NARROWER.items():
        if pattern.search(text):
            return await edit_with(desk, desk.actions[name], target, text)
    return await _edit(desk, desk.actions["edit"], target, text)


async def _edit(desk: Desk, action: Action, target: Target, request: str) -> Outcome:
    instruction = _CALLERS.split(request)[0] or request
    name = target.definition.name if target.definition else ""
    renames = name and re.search(
        rf"\brename (the \w+ )?`?([\w.]*\.)?{re.escape(name)}\b", request, re.I
    )
    with_callers = bool(renames or _CALLERS.search(request))
    try:
        change = await attempt(desk, action, target, instruction, tolerated=[name] * with_callers)
    except RejectedError as error:
        return give_up(desk, error)
    rewrites, changes = remembered(action, change, request), [change]
    if with_callers:
        changes = await update_callers(desk, target, change, request)
    return await offer(desk, changes, rewrites)


def _new_file(desk: Desk, text: str) -> Target | None:
    name = routing.asks_to_create(text)
    if not (name and desk.workspace and language_of(name)) or file_named(desk.workspace, name):
        return None
    try:
        return Target(open_file(desk.workspace, name, may_be_new=True), 1, 0)
    except ToolError as error:
        raise UsageError(str(error)) from None


def _find(desk: Desk, text: str) -> Target | None:
    """What the user selected or points at, else the one definition that the request is about."""
    focus = desk.question.focus
    if focus and (focus.lines or (focus.cursor and routing.points_at_document(text))):
        return find_target(desk, "")[0]
    text = _CALLERS.split(text)[0]
    target = _named(desk, _OBJECT.findall(text)) or _named(desk, _PLACE.findall(text))
    target = target or _named(desk, list(identifiers(text)))
    workspace = desk.workspace
    files = [file_named(workspace, p[0]) for p in routing.paths_in(text)] if workspace else []
    return target if target and set(files) <= {None, target.source.name} else None


def _named(desk: Desk, names: list[str]) -> Target | None:
    """Of several definitions, the one in the file that the user names or is in."""
    searcher, focus = desk.searcher, desk.question.focus
    found = [t for name in names[:8] for t in definitions_named(searcher, name)] if searcher else []
    files = [name for name, _, _ in routing.paths_in(desk.question.text)]
    files = files or ([focus.name] if focus else [])
    here = [target for target in found if target.source.name.endswith(tuple(files))]
    places = {(target.source.name, target.first): target for target in here or found}
    return next(iter(places.values())) if len(places) == 1 else None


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
        "refine", instruction=_CALLERS.split(earlier.instruction)[0], refinement=refinement
    )
    # If it was applied, the new text is what there is to refine.
    options = [
        (earlier.new, refinement),
        (earlier.old, both + (earlier.instruction[callers.start() :] if callers else "")),
    ]
    for block, request in sorted(options, key=lambda option: -len(option[0])):
        lines = source.lines if source and block else []
        starts = [i for i in range(len(lines)) if tuple(lines[i : i + len(block)]) == block]
        if source and starts:
            start = min(starts, key=lambda index: abs(index + 1 - earlier.line))
            target = Target(source, start + 1, start + len(block))
            return await _edit(desk, desk.actions["edit"], target, request)
    return None
