"""The tools that change the working copy. Nothing reaches a file until the user accepts it."""

import contextlib
from collections.abc import Iterator

from langchain_core.tools import BaseTool, tool

from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.proposals import refactorings
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.edits.checks import RejectedError, check_complete, comment_for_code
from deskmate.edits.proposal import Source
from deskmate.edits.replacing import miscopied, replaced
from deskmate.edits.reply import fenced
from deskmate.edits.text import lines_of
from deskmate.edits.working_copy import WorkingCopy, change_to
from deskmate.languages.servers import UnavailableError
from deskmate_tools.errors import ToolError
from deskmate_tools.notebooks import is_notebook, with_cells
from deskmate_tools.spans import Observation

_MOST_SHOWN = 30  # lines


def proposing_tools(files: WorkingFiles) -> list[BaseTool]:
    doubted: set[tuple[str, str]] = set()

    @contextlib.contextmanager
    def trying(path: str) -> Iterator[None]:
        try:
            yield
        except (RejectedError, ToolError) as error:
            told = f"{path} was not changed: {error}"
            files.refusals[path] = told.partition(" The nearest text")[0]
            raise ToolError(told) from None
        for tried in [each for each in files.refusals if f"/{path}".endswith(f"/{each}")]:
            del files.refusals[tried]  # also a try that lacked the file's folder

    @tool
    def propose_edit(path: str, old: str, new: str, replace_all: bool = False) -> Observation:
        """Replace old text, quoted exactly. Empty old makes a file."""
        with trying(path):
            if (slip := miscopied(old, new)) and (path, new) not in doubted:
                doubted.add((path, new))
                raise RejectedError(f"{slip}. Repeat the call only if the file must have that")
            return _edit(files, path, old, new, replace_all)

    @tool
    def propose_delete(path: str) -> Observation:
        """Delete a file."""
        with trying(path):
            files.delete(path)
        return Observation(f"Deleted {path} in the working copy.")

    @tool
    def propose_rename(path: str, to: str) -> Observation:
        """Move a file or folder, and mend its importers."""
        with trying(path):
            done = refactorings.rename_path(files, path, to)
        return Observation(f"Renamed {path} to {to} in the working copy. {done.text}")

    @tool
    def propose_rename_symbol(path: str, name: str, to: str) -> Observation:
        """Rename what path defines, everywhere. name may be Class.method."""
        with trying(path):
            try:
                done = refactorings.rename_symbol(files, path, name, to)
            except UnavailableError as error:
                raise ToolError(f"{error}. Find its uses with grep, and edit each.") from None
        return Observation(
            f"Renamed {name} to {to} in the working copy, and no namesake. {done.text}"
        )

    @tool
    def discard_changes() -> Observation:
        """Take back all proposed changes."""
        if not files.copy.changes():
            return Observation("Nothing is proposed. What the user has accepted, /undo takes back.")
        files.become(WorkingCopy())
        return Observation("The working copy is as the workspace again.")

    return [propose_edit, propose_delete, propose_rename, propose_rename_symbol, discard_changes]


def _edit(files: WorkingFiles, path: str, old: str, new: str, every: bool) -> Observation:
    source = files.open(path, may_be_new=not old.strip())
    if is_notebook(source.name) and (source.exists or not new.lstrip().startswith("{")):
        cells = (
            replaced("", files.workspace.lines(path), old, new, every)
            if source.exists
            else lines_of(new)
        )
        files.write(path, lines_of(with_cells(source.name, source.text, "\n".join([*cells, ""]))))
        return Observation(f"Edited the cells of {source.name} in the working copy.")
    if old.strip():
        lines = replaced(source.name, source.lines, old, new, every)
    elif "".join(source.lines).strip():
        raise RejectedError("it exists, so `old` must quote the text to replace")
    else:
        lines = lines_of(new)
    told, count = (
        _write(files, path, source, lines),
        "\n".join(source.lines).count(old.rstrip("\n")),
    )
    if source.exists and every and count > 1:
        return Observation(f"Edited {source.name} in the working copy, in {count} places.")
    if count or not source.exists:
        return Observation(f"{told}.")
    shown = fenced("\n".join(lines[_changed_rows(source, lines)][:_MOST_SHOWN]))
    return Observation(f"{told}. `old` matched but for its indent. Now:\n{shown}")


def _write(files: WorkingFiles, path: str, source: Source, lines: list[str]) -> str:
    """Says what was done."""
    change = change_to(source, lines)
    if not change.hunk_count:
        raise RejectedError("the new text is the same as the old")
    check_complete(change, only_removals=True)
    files.write(path, lines)
    if not source.exists:
        return f"Made {source.name} in the working copy"
    rows = _changed_rows(source, lines)
    first, last = rows.start + 1, max(rows.stop, rows.start + 1)
    told = f"Edited {source.name} in the working copy, at lines {first}-{last}"
    if comment := comment_for_code(change, 2):
        told += f". {prompt('comment_for_code', comment=comment[:80])}".rstrip(".")
    return told


def _changed_rows(source: Source, lines: list[str]) -> slice:
    hunks = change_to(source, lines).hunks
    return slice(hunks[0][0].start, hunks[-1][0].end + len(lines) - len(source.lines))
