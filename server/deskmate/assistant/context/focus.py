"""Opens the documents that a turn is about, as far as they may be read."""

import contextlib
from pathlib import PurePath

from deskmate.assistant.turn.request import Focus
from deskmate.edits.proposal import Source
from deskmate_tools.errors import ToolError
from deskmate_tools.hidden import holds_private_key, is_secret
from deskmate_tools.search.excerpts import passage
from deskmate_tools.spans import Budget, Observation
from deskmate_tools.workspace import Workspace

_LINES_ABOVE_CURSOR = 15


def open_file(workspace: Workspace, name: str, *, may_be_new: bool = False) -> Source:
    path = workspace.locate(name)
    uri = path.absolute.as_uri()
    if may_be_new and not workspace.exists(path):
        return Source(path.relative, uri, "", exists=False)
    return Source(path.relative, uri, workspace.read(path), has_bom=workspace.has_bom(path))


def open_focus(focus: Focus, workspace: Workspace | None) -> Source:
    """Text that the user selected may come from any buffer but a secret one."""
    refusal = ToolError(f"{focus.name} is not part of a workspace. Select the text that you mean.")
    if workspace and focus.path:
        try:
            return open_file(workspace, str(focus.path))
        except ToolError as error:
            refusal = error
    names = [focus.path, focus.path.resolve()] if focus.path else [PurePath(focus.name)]
    if any(map(is_secret, names)) or holds_private_key(focus.text or ""):
        raise ToolError(f"{focus.name} looks like a secret, so it is never read.")
    if focus.text is None or focus.lines is None:
        raise refusal
    return Source(focus.name, focus.uri, focus.text, in_workspace=False)


def show_focus(
    focus: Focus, workspace: Workspace | None, budget: Budget, below: int
) -> Observation:
    """The selection, else the lines around the cursor, with the editor's problems there."""
    document, cursor = open_focus(focus, workspace), focus.cursor or 1
    first, last = focus.lines or (max(cursor - _LINES_ABOVE_CURSOR, 1), cursor + below)
    shown = passage(document.name, document.lines, first, last, budget)
    problems = [d for d in focus.diagnostics if first <= d.line <= last][:5]
    text = "\n".join([shown.text, *(f"Line {d.line}: {d.message[:300]}" for d in problems)])
    return Observation(text, shown.spans if document.in_workspace else (), shown.cut)


def file_named(workspace: Workspace, word: str) -> str | None:
    """The file that a word of a question names, if it names just one."""
    with contextlib.suppress(OSError, ValueError):
        if (workspace.root / word).is_file():
            return workspace.locate(word).relative
    matches = [path for path in workspace.listing.paths if f"/{path}".endswith(f"/{word}")]
    return matches[0] if len(matches) == 1 else None
