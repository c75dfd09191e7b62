"""Carries a change of a function's name or signature over to the places that use it."""

import asyncio
import contextlib
import re
from collections.abc import Iterator

from deskmate.assistant.actions import built_in
from deskmate.assistant.desk import Desk
from deskmate.assistant.editing import attempt
from deskmate.assistant.focus import open_file
from deskmate.assistant.prompts import prompt
from deskmate.assistant.targets import Target
from deskmate.edits.checks import RejectedError, UnchangedError
from deskmate.edits.proposal import FileChange, Source
from deskmate.edits.text import Lines
from deskmate.errors import UsageError
from deskmate_tools.errors import ToolError
from deskmate_tools.syntax import Definition, definitions, enclosing, language_of, parse
from deskmate_tools.workspace import Workspace

_MOST_CALLERS = 12


async def update_callers(
    desk: Desk, target: Target, change: FileChange, request: str
) -> list[FileChange]:
    """The given change and the callers', one for each file."""
    old, language = target.definition, language_of(target.source.name)
    if not (old and language and desk.workspace):
        return [change]
    found = definitions(parse(language, list(change.targets[-1].new)))
    new = next((d for d in found if d.name == old.name), found[0] if found else old)
    word = re.compile(rf"\b{re.escape(old.name)}\b")
    changes = {change.source.name: change}
    asked = 0
    for use in await asyncio.to_thread(list, _uses(desk.workspace, target, word)):
        name, place = use.source.name, f"{use.source.name}:{use.first}"
        lines = Lines(use.first - 1, use.last, tuple(word.sub(new.name, s) for s in use.lines))
        is_call = re.search(rf"{word.pattern}\s*\(", "\n".join(use.lines))
        targets: tuple[Lines, ...] = (lines,)
        if is_call and _parameters(old) != _parameters(new):
            if (asked := asked + 1) > _MOST_CALLERS:
                desk.transcript.notice(f"Only the first {_MOST_CALLERS} callers were looked at.")
            elif rewritten := await _rewrite(desk, use, old, new, request, place):
                targets = rewritten.targets
        merged = {*(changes[name].targets if name in changes else ()), *targets}
        changes[name] = FileChange(
            use.source, tuple(sorted(merged, key=lambda t: (t.start, t.end)))
        )
    return list(changes.values())


async def _rewrite(
    desk: Desk, use: Target, old: Definition, new: Definition, request: str, place: str
) -> FileChange | None:
    before, after = (f"{d.name}{_parameters(d)}" for d in (old, new))
    instruction = prompt("caller", old=before, new=after, name=old.name, request=request)
    try:
        return await attempt(desk, built_in()["edit"], use, instruction, tries=2)
    except UnchangedError:
        desk.transcript.notice(f"The call at {place} was left as it is.")
    except (RejectedError, UsageError) as error:
        desk.transcript.notice(f"The call at {place} could not be updated: {error}")
    return None


def _parameters(definition: Definition) -> str:
    node = definition.node.child_by_field_name("value") or definition.node
    holder = node.child_by_field_name("declarator") or node
    parameters = holder.child_by_field_name("parameters")
    return " ".join((parameters.text or b"").decode().split()) if parameters else ""


def _uses(workspace: Workspace, target: Target, word: re.Pattern[str]) -> Iterator[Target]:
    """Each calling function, or the line where a use is in none. No two overlap."""
    for path in workspace.listing.paths:
        if language_of(path) == target.language:
            with contextlib.suppress(ToolError):
                source = open_file(workspace, path)
                if word.search(source.text):
                    yield from _uses_in(source, target, word)


def _uses_in(source: Source, target: Target, word: re.Pattern[str]) -> Iterator[Target]:
    own = range(target.first, target.last + 1) if source.name == target.source.name else range(0)
    covered = 0
    for number, line in enumerate(source.lines, 1):
        if number > covered and number not in own and word.search(line):
            holder = enclosing(source.name, source.lines, number, number)
            is_apart = (
                holder
                and holder.line > covered
                and not (own and holder.line <= own[0] <= holder.end_line)
            )
            whole = holder and holder.is_function and is_apart
            use = Target.of(source, holder) if holder and whole else Target(source, number, number)
            covered = use.last
            yield use
