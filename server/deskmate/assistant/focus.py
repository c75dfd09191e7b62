"""Reads the document that the user is in, as far as it may be read."""

from dataclasses import dataclass
from pathlib import PurePath

from deskmate.assistant.turn import Focus
from deskmate_tools.errors import ToolError
from deskmate_tools.hidden import holds_private_key, is_secret
from deskmate_tools.spans import split_lines
from deskmate_tools.workspace import Workspace


@dataclass(frozen=True)
class Document:
    name: str
    lines: list[str]
    in_workspace: bool
    """If not, only the selection may be used, and it cannot be cited."""


def open_focus(focus: Focus, workspace: Workspace | None) -> Document:
    """Text that the user selected may come from any buffer but a secret one."""
    refusal = ToolError(f"{focus.name} is not part of a workspace. Select the text that you mean.")
    if workspace and focus.path:
        try:
            path = workspace.locate(focus.path)
            return Document(path.relative, split_lines(workspace.read(path)), in_workspace=True)
        except ToolError as error:
            refusal = error
    names = [focus.path, focus.path.resolve()] if focus.path else [PurePath(focus.name)]
    if any(map(is_secret, names)) or holds_private_key(focus.text or ""):
        raise ToolError(f"{focus.name} looks like a secret, so it is never read.")
    if focus.text is None or focus.lines is None:
        raise refusal
    return Document(focus.name, split_lines(focus.text), in_workspace=False)
