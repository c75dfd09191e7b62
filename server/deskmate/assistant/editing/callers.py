"""Carries a change of a function's name or signature over to the places that use it."""

import asyncio
import contextlib
import itertools
import re
import time
from collections.abc import Iterator

from deskmate.assistant.desk import Desk
from deskmate.assistant.editing.calls import Call, parameters_of, updated
from deskmate.assistant.editing.references import References, references
from deskmate.assistant.focus import open_file
from deskmate.assistant.targets import Target
from deskmate.edits.alignment import differences
from deskmate.edits.checks import RejectedError, UnchangedError
from deskmate.edits.proposal import FileChange, Source
from deskmate.edits.text import lines_of
from deskmate.errors import PromptTooLongError
from deskmate_tools.errors import ToolError
from deskmate_tools.syntax import Definition, definitions, language_of, parse
from deskmate_tools.workspace import Workspace


async def update_callers(
    desk: Desk, target: Target, change: FileChange, request: str
) -> list[FileChange]:
    """The given change and the callers', one for each file."""
    old, language = target.definition, language_of(target.source.name)
    if not (old and language and desk.workspace):
        return [change]
    new = _successor(old, language, change, request)
    changes = {change.source.name: change}
    deadline = time.monotonic() + desk.settings.max_seconds
    files = await asyncio.to_thread(list, _files_using(desk.workspace, target, old))
    for source, uses in files:
        text = "\n".join(source.lines)
        for number, offset in _last_first(source, uses, target):
            text = text[:offset] + new.name + text[offset + len(old.name) :]
            if parameters_of(old) == parameters_of(new):
                continue
            if call := await asyncio.to_thread(Call.at, source.name, text, offset + len(new.name)):
                text = await _with_update(desk, call, number, old, new, request, deadline)
            elif number not in uses.imports:
                desk.transcript.notice(f"Check {source.name}:{number}, which is no plain call.")
        earlier = changes[source.name].targets if source.name in changes else ()
        targets = [*earlier, *differences(source.lines, text.split("\n"))]
        targets.sort(key=lambda lines: (lines.start, lines.end))
        changes[source.name] = FileChange(source, tuple(targets))
    if unsure := [source.name for source, uses in files if uses.unsure]:
        where = ", ".join(unsure[:5])
        desk.transcript.notice(f"`{old.name}` may mean something else in {where}, and was kept.")
    return list(changes.values())


def _successor(old: Definition, language: str, change: FileChange, request: str) -> Definition:
    """Found in the whole file, since a method alone may not parse."""
    *imports, rewritten = change.targets
    first = rewritten.start + 1 + sum(len(lines.new) for lines in imports)
    every = definitions(parse(language, lines_of(change.result)), nested=True)
    found = [d for d in every if first <= d.head < first + len(rewritten.new)]
    peers = [d for d in found if d.owner == old.owner]  # the reply may have added a helper
    named = [d for d in peers if d.name == old.name] or [
        d for d in peers if len(peers) == 1 or d.name in re.findall(r"\w+", request)
    ]
    return named[0] if len(named) == 1 else old


async def _with_update(
    desk: Desk,
    call: Call,
    line: int,
    old: Definition,
    new: Definition,
    request: str,
    deadline: float,
) -> str:
    """The file's text."""
    place = f"{call.file}:{line}"
    if time.monotonic() > deadline:
        desk.transcript.notice(f"There was no time (`max_seconds`) for the call at {place}.")
        return call.text
    desk.transcript.progress(f"Updating {place}", None)
    try:
        return (await updated(desk, call, old, new, request)).text
    except UnchangedError:
        desk.transcript.notice(f"The call at {place} was left as it is.")
    except (RejectedError, PromptTooLongError) as error:
        desk.transcript.notice(f"The call at {place} could not be updated: {error}")
    return call.text


def _files_using(
    workspace: Workspace, target: Target, definition: Definition
) -> Iterator[tuple[Source, References]]:
    family = target.language.replace("tsx", "typescript")
    for path in workspace.listing.paths:
        if (language_of(path) or "").replace("tsx", "typescript") == family:
            with contextlib.suppress(ToolError):
                source = open_file(workspace, path)
                if definition.name in source.text:
                    yield source, references(source, definition, target.source.name)


def _last_first(source: Source, uses: References, target: Target) -> list[tuple[int, int]]:
    """The line and offset of each use outside the target. Changing one moves none of the rest."""
    own = range(target.first, target.last + 1) if source.name == target.source.name else range(0)
    starts = [0, *itertools.accumulate(len(line) + 1 for line in source.lines)]
    places = [(n, starts[n - 1] + at) for n, row in uses.columns.items() for at in row]
    return sorted((place for place in places if place[0] not in own), reverse=True)
