"""What every kind of edit provides."""

import re
from collections.abc import Callable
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


def with_imports(
    source: Source, targets: list[Lines], given: list[str] | None = None, also: str = ""
) -> FileChange:
    """Adds the plain imports that new Python code lacks, or that `also` complains of."""
    change = FileChange(source, tuple(targets))
    if not python.is_python(source.name) or not targets:
        return change
    if not also and python.changed_definition(source.text, change.result):
        lacking = python.newly_undefined(source.text, change.result) or set()
    else:
        undefined, known = (
            set(python.undefined_names(t) or ()) for t in (change.result, source.text)
        )
        lacking = undefined - (known - set(re.findall(r"\w+", also)))
    imports = [line for line in given or () if lacking & set(re.findall(r"\w+", line))]
    lacking -= set(re.findall(r"\w+", " ".join(imports)))
    imports += python.imports_for(lacking, change.result)
    added = python.insert_imports(source.lines, imports, above=targets[0].start)
    return FileChange(source, (added, *targets)) if added else change
