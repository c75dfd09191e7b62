"""The loop's tool for edits. It only records: all of a turn's calls become one proposal."""

import re
from collections.abc import Sequence

from langchain_core.tools import BaseTool, tool

from deskmate.assistant.editing.attempts import TRIES
from deskmate.assistant.editing.placements.placement import with_imports
from deskmate.assistant.focus import open_file
from deskmate.edits.alignment import differences
from deskmate.edits.checks import RejectedError, propose
from deskmate.edits.layout import fitted
from deskmate.edits.proposal import FileChange
from deskmate.edits.text import lines_of
from deskmate_tools.errors import ToolError
from deskmate_tools.spans import Observation
from deskmate_tools.syntax import syntax_errors
from deskmate_tools.workspace import Workspace

EDIT_TOOL = "propose_edit"


class EditRecorder:
    def __init__(self, workspace: Workspace, request: str) -> None:
        self._workspace, self._request = workspace, request
        self.changes: dict[str, FileChange] = {}
        self.failures: list[RejectedError] = []
        """Since the last edit that was recorded."""

    def as_tool(self) -> BaseTool:
        @tool(EDIT_TOOL)
        def propose_edit(path: str, old: str, new: str) -> Observation:
            """Only if asked to change code: replace old text with new. Empty old makes a file."""
            if len(self.failures) >= TRIES:
                return Observation("No more tries. Tell the user that no valid edit was found.")
            try:
                self._record(path, old, new)
            except (RejectedError, ToolError) as error:
                self.failures.append(
                    error
                    if isinstance(error, RejectedError)
                    else RejectedError(str(error).rstrip("."))
                )
                return Observation(f"Rejected: {self.failures[-1]}.")
            self.failures.clear()
            return Observation("Recorded. Nothing changes until the user accepts it.")

        return propose_edit

    def _record(self, path: str, old: str, new: str) -> None:
        # A missing file is a slip of the model's, unless `old` is empty or the user named it.
        may_be_new = not old.strip() or path in self._request or path in self.changes
        source = open_file(self._workspace, path, may_be_new=may_be_new)
        earlier = self.changes.get(source.name)
        old = old if source.exists or earlier else ""
        source = earlier.source if earlier else source
        lines = _replace(lines_of(earlier.result) if earlier else source.lines, old, new)
        change = with_imports(source, differences(source.lines, lines))
        # A rename takes several calls, and is judged as a whole at the end.
        propose([change], syntax_errors, tolerated=set(re.findall(r"\w+", old + source.text)))
        self.changes[source.name] = change


def _replace(lines: Sequence[str], old: str, new: str) -> list[str]:
    wanted, given = lines_of(old.strip("\r\n")), lines_of(new)
    if not old.strip():
        if lines:
            raise RejectedError("the file exists, so `old` must quote the text to replace")
        return given
    # Whole lines match at any depth, since models are careless with indentation.
    bare, stripped = [line.strip() for line in wanted], [line.strip() for line in lines]
    starts = [i for i in range(len(lines)) if stripped[i : i + len(bare)] == bare]
    if len(starts) == 1:
        start, end = starts[0], starts[0] + len(bare)
        return [*lines[:start], *fitted(given, lines[start:end], lines), *lines[end:]]
    text, part = "\n".join([*lines, ""]), "\n".join(wanted)
    if (count := text.count(part)) != 1:
        fault = (
            f"occurs {count} times; quote more lines" if count else "is not there; read the file"
        )
        raise RejectedError(f"`old` {fault}")
    return lines_of(text.replace(part, "\n".join(given)))
