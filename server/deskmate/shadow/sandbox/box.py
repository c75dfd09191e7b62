"""What a confined program may see."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from deskmate.errors import DeskmateError


class NoSandboxError(DeskmateError):
    """The message ends a sentence."""


@dataclass(frozen=True)
class Layer:
    """A copy of a tree that the program may write to, and that is thrown away."""

    tree: Path
    place: Path
    """Where the copy appears, if the sandbox can choose that."""
    inside: Mapping[str, Path]
    """Folders that appear in it under these names, and cannot be written to."""


@dataclass(frozen=True)
class Box:
    folder: Path
    """It starts here, unless it has a layer. Only the user can open its parent."""
    environment: Mapping[str, str]
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    layer: Layer | None = None


Sandbox = Callable[[Box, Sequence[str]], list[str]]
"""Gives the command line that runs another in a box. It must get the box's environment."""
