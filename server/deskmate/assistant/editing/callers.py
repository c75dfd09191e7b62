"""Carries a change of a function's name or signature over to the places that use it."""

import asyncio
import contextlib
import re
from collections.abc import Iterator

from deskmate.assistant.desk import Desk
from deskmate.assistant.editing.attempts import attempt
from deskmate.assistant.editing.references import References, references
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
_LONGEST_CALLER = 15  # lines; copying a longer function takes minutes on a CPU


async def update_callers(
    desk: Desk, target: Target, change: FileChange, request: str
) -> list[FileChange]:
    """The given change and the callers', one for each file."""
    old, language = target.definition, language_of(target.source.name)
    if not (old and language and desk.workspace):
        return [change]
    found = definitions(parse(language, list(change.targets[-1].new)))
    new = next((d for d in found if d.name == old.name), found[0] if found else old)
    changes, asked = {change.source.name: change}, 0
    files = await asyncio.to_thread(list, _files_using(desk.workspace, target, old))
    for source, uses in files:
        for use in _places(source, uses, target):
            targets: tuple[Lines, ...] = (_renamed(use, uses, old.name, new.name),)
            is_call = re.search(rf"\b{re.escape(old.name)}\s*\(", "\n".join(use.lines))
            if is_call and _parameters(old) != _parameters(new):
                if (asked := asked + 1) > _MOST_CALLERS:
                    desk.transcript.notice(f"Only {_MOST_CALLERS} callers were looked at.")
                elif rewritten := await _rewrite(desk, use, old, new, request):
                    targets = rewritten.targets
            earlier = changes[source.name].targets if source.name in changes else ()
            merged = sorted({*earlier, *targets}, key=lambda lines: (lines.start, lines.end))
            changes[source.name] = FileChange(source, tuple(merged))
    if unsure := [source.name for source, uses in files if uses.unsure]:
        where = ", ".join(unsure[:5])
        desk.transcript.notice(f"`{old.name}` may mean something else in {where}, and was kept.")
    return list(changes.values())


def _renamed(use: Target, uses: References, old: str, new: str) -> Lines:
    lines = []
    for number, line in enumerate(use.lines, use.first):
        for column in reversed(uses.columns.get(number, ())):
            line = line[:column] + new + line[column + len(old) :]
        lines.append(line)
    return Lines(use.first - 1, use.last, tuple(lines))


async def _rewrite(
    desk: Desk, use: Target, old: Definition, new: Definition, request: str
) -> FileChange | None:
    before, after = (f"{d.name}{_parameters(d)}" for d in (old, new))
    instruction = prompt("caller", old=before, new=after, name=old.name, request=request)
    place = f"{use.source.name}:{use.first}"
    try:
        return await attempt(desk, desk.actions["edit"], use, instruction, 2, tolerated={new.name})
    except UnchangedError:
        desk.transcript.notice(f"The call at {place} was left as it is.")
    except (RejectedError, UsageError) as error:
        desk.transcript.notice(f"The call at {place} could not be updated: {error}")
    return None


def _parameters(definition: Definition) -> str:
    node = definition.parameters
    return " ".join((node.text or b"").decode().split()) if node else ""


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


def _places(source: Source, uses: References, target: Target) -> Iterator[Target]:
    """Each short calling function, else the statement of the use. No two overlap."""
    own = range(target.first, target.last + 1) if source.name == target.source.name else range(0)
    covered = 0
    for number in uses.columns:
        if number <= covered or number in own:
            continue
        holder = enclosing(source.name, source.lines, number, number)
        is_short = holder and holder.end_line - holder.line < _LONGEST_CALLER
        if holder and is_short and holder.is_function and holder.line > covered:
            use = Target.of(source, holder)
        else:
            use = Target(source, number, _closing_line(source.lines, number))
        use = Target(source, number, number) if own and use.first <= own[0] <= use.last else use
        covered = use.last
        yield use


def _closing_line(lines: list[str], first: int) -> int:
    depth = 0
    for number, line in enumerate(lines[first - 1 : first + 40], first):
        if (depth := depth + line.count("(") - line.count(")")) <= 0:
            return number
    return first
