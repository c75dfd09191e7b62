"""What a language server does for one reply of the model's: its imports, and its type errors."""

import contextlib
import re

from deskmate.edits.alignment import differences
from deskmate.edits.members import members
from deskmate.edits.proposal import FileChange
from deskmate.edits.target import Target
from deskmate.edits.text import Lines, lines_of
from deskmate.languages.checking import check_types
from deskmate.languages.codebase import Codebase
from deskmate.languages.imports import with_imports
from deskmate.languages.servers import UnavailableError
from deskmate_tools.errors import ToolError
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.syntax import family_of

_WORD = re.compile(r"[\w$]+")
_IMPORT = re.compile(
    r"^(?:(?:from \S+ )?import (.*?)(?: from .*)?|const (.*) = require\(.*)\n", re.MULTILINE
)
# A server finds some import for many a misspelt variable, so few are taken unasked.
_EVERYDAY = re.compile(
    r"from (typing|pathlib|collections(\.abc)?|dataclasses|functools|decimal|datetime) import "
)


def with_lacking_imports(code: Codebase, change: FileChange, also: str = "") -> FileChange:
    """Those that its new lines need, or that the problem `also` complains of."""
    source, result = change.source, lines_of(change.result)
    names = _WORD.findall(" ".join([also, *(s for hunk, _ in change.hunks for s in hunk.new)]))

    def accepts(name: str, statement: str) -> bool:
        is_a_module = statement.endswith((f"import {name}", f'"{name}"', f'/{name}"'))
        is_a_module = is_a_module and "from " not in statement and f"{name}." in change.result
        return is_a_module or _EVERYDAY.match(statement) is not None

    try:
        with code.client(source.name) as client:
            lines = with_imports(
                client,
                source.name,
                result,
                names,
                lambda name: home_of(code, name, source.name),
                accepts,
            )
    except UnavailableError:
        return change
    added = differences(result, lines)
    if all(hunk.end <= change.targets[0].start for hunk in added):
        return FileChange(source, (*added, *change.targets))
    end = change.targets[-1].end
    return FileChange(
        source, (Lines(0, end, tuple(lines[: len(lines) - len(source.lines) + end])),)
    )


def errors_in_rewrite(code: Codebase, change: FileChange) -> list[str]:
    """The new type errors on the lines that the model wrote, since it can mend no others."""
    if not change.source.in_workspace:
        return []
    after = code.workspace.with_changes({change.source.name: change.result})
    report = check_types(code.judges, code.workspace, after, [change], with_dependents=False)
    own: set[int] = set()
    moved_by = 1
    for target in change.targets:
        own.update(range(target.start + moved_by, target.start + moved_by + len(target.new)))
        moved_by += len(target.new) - (target.end - target.start)
    return [f"{e.message.rstrip('.')}. {e.hint}".strip() for e in report.errors if e.line in own]


def without_guessed_imports(code: Codebase, reply: str, target: Target) -> str:
    """The model guesses where the workspace's names come from, and the server knows."""
    path = target.source.name

    def unless_ours(line: re.Match[str]) -> str:
        is_ours = any(home_of(code, name, path) for name in _WORD.findall(line[1] or line[2] or ""))
        return "" if is_ours and line[0].strip() not in target.lines else line[0]

    with contextlib.suppress(UnavailableError), code.client(path):
        return _IMPORT.sub(unless_ours, reply)
    return reply


def home_of(code: Codebase, name: str, user: str) -> str | None:
    """The one source file from which `user` could import the name."""
    homes = []
    for path in {path for path, _ in code.searcher.defining(name)}:
        with contextlib.suppress(ToolError):
            is_fit = kind_of(path) == Kind.SOURCE and family_of(path) == family_of(user)
            if is_fit and any(m.title == name for m in members(path, code.workspace.lines(path))):
                homes.append(path)
    return homes[0] if len(homes) == 1 else None
