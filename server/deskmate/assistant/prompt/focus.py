"""Opens the documents that a turn is about, as far as they may be read."""

import contextlib
from pathlib import PurePath

from deskmate.assistant.turn.request import Focus
from deskmate.edits.proposal import Source
from deskmate_tools.errors import ToolError
from deskmate_tools.notebooks import cells_of, is_notebook
from deskmate_tools.search.excerpts import passage
from deskmate_tools.secrets import holds_private_key, is_secret
from deskmate_tools.spans import Budget, Observation, split_lines
from deskmate_tools.workspace import Workspace

_LINES_ABOVE_CURSOR = 15


def open_file(workspace: Workspace, name: str, *, may_be_new: bool = False) -> Source:
    path = workspace.locate(name)
    uri = path.absolute.as_uri()
    if may_be_new and not workspace.exists(path):
        return Source(path.relative, uri, "", exists=False)
    return Source(
        path.relative,
        uri,
        workspace.read(path),
        has_bom=workspace.has_bom(path),
        encoding=workspace.encoding_of(name),
    )


def open_focus(focus: Focus, workspace: Workspace | None) -> Source:
    """An untitled buffer may be read, and so may a selection in any other but a secret one."""
    refusal = ToolError(f"{focus.name} is not part of a workspace. Select the text that you mean.")
    if workspace and focus.path:
        try:
            return open_file(workspace, str(focus.path))
        except ToolError as error:
            refusal = error
    names = [focus.path, focus.path.resolve()] if focus.path else [PurePath(focus.name)]
    if any(map(is_secret, names)) or holds_private_key(focus.text or ""):
        raise ToolError(f"{focus.name} looks like a secret, so it is never read.")
    if focus.text is None or (focus.lines is None and focus.path):
        raise refusal
    return Source(focus.name, focus.uri, focus.text, in_workspace=False)


def show_focus(
    focus: Focus, workspace: Workspace | None, budget: Budget, below: int
) -> Observation:
    """The selection, else the lines around the cursor, with the editor's problems there."""
    document, cursor = open_focus(focus, workspace), focus.cursor or 1
    if not (
        focus.lines or (workspace and document.in_workspace and workspace.would_list(document.name))
    ):
        raise ToolError(
            f"{document.name} is unsaved or ignored by git. Select the text that you mean."
        )
    first, last = focus.lines or (max(cursor - _LINES_ABOVE_CURSOR, 1), cursor + below)
    lines = document.lines
    if is_notebook(document.name):  # the editor's line numbers are not those of its cells
        lines = split_lines(cells_of(document.name, document.text))
        first, last = 1, len(lines)
    shown = passage(document.name, lines, first, last, budget)
    problems = [d for d in focus.diagnostics if first <= d.line <= last][:5]
    text = "\n".join([shown.text, *(f"Line {d.line}: {d.message[:300]}" for d in problems)])
    return Observation(text, shown.spans if document.in_workspace else (), shown.cut)


def files_named(workspace: Workspace, word: str) -> list[str]:
    """The one at that path from where the user is, else all whose paths end so."""
    for base in workspace.bases:
        with contextlib.suppress(OSError, ValueError):
            is_own = base == workspace.root or (base / word).resolve().is_relative_to(
                workspace.root
            )
            if is_own and (base / word).is_file():
                start = (
                    base.relative_to(workspace.root)
                    if base.is_relative_to(workspace.root)
                    else base
                )
                return [workspace.locate(word if base == workspace.root else start / word).relative]
    ending = f"/{word}"
    return [path for path in workspace.listing.paths if path == word or path.endswith(ending)]
