"""What every kind of edit provides."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from deskmate.edits import python
from deskmate.edits.proposal import FileChange, Source
from deskmate.edits.text import Lines


@dataclass(frozen=True)
class Placement:
    shown: str
    """The code that the model is given."""
    place: Callable[[str], FileChange]
    """From a reply to the change. Raises RejectedError."""
    options: dict[str, Any] = field(default_factory=dict)


def with_imports(source: Source, targets: list[Lines], given: Sequence[str] = ()) -> FileChange:
    """Of the imports that came with new Python code, those that it uses go to the file's top."""
    wanted = new_imports(given, [line for target in targets for line in target.new], source.lines)
    added = python.insert_imports(source.lines, wanted, above=targets[0].start)
    return FileChange(source, (added, *targets) if added else tuple(targets))


def new_imports(statements: Iterable[str], code: Sequence[str], file: Sequence[str]) -> list[str]:
    """Those that bring in a name which the code spells, and the file does not have yet."""
    unindented = (line for line in file if not line.startswith((" ", "\t")) or line.endswith(","))
    lacking = _names("\n".join(code)) - _names("\n".join(unindented))
    found = []
    for statement in statements:
        bound = re.sub(
            r"""^from \S+|\bfrom ['"].*|= *require.*|\b(import|const|as)\b""", "", statement
        )
        if brought := lacking & _names(bound):
            found.append(statement)
            lacking -= brought
    return found


def _names(text: str) -> set[str]:
    return set(re.findall(r"(?<![\w$.])[\w$]+", text))
