"""A Jupyter notebook as it is searched, read and edited: its cells, without their outputs."""

import difflib
import json
import re
import uuid
from typing import Any

from deskmate_tools.errors import ToolError
from deskmate_tools.spans import encodable

_HEADING = re.compile(r"^# %% \[(\w+)\]\n", re.MULTILINE)
_EMPTY = '{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}'


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def cells_of(name: str, text: str) -> str:
    """Any other file is its own text. Raises ToolError for a notebook that does not parse."""
    if not is_notebook(name) or not text.strip():
        return text
    cells = _parsed(name, text)["cells"]
    return encodable("\n".join(f"# %% [{kind}]\n{source}\n" for kind, source in map(_shown, cells)))


def with_cells(name: str, text: str, shown: str) -> str:
    """The notebook whose cells read as `shown`. A changed cell keeps its id and outputs."""
    notebook = _parsed(name, text or _EMPTY)
    before, *parts = _HEADING.split(shown)
    if before.strip():
        raise ToolError("a notebook's text starts with a line such as `# %% [code]`")
    sources = [
        f"{source}\n" if n == len(parts) // 2 else source for n, source in enumerate(parts[1::2], 1)
    ]
    wanted = [
        (kind, source.removesuffix("\n").removesuffix("\n"))
        for kind, source in zip(parts[::2], sources, strict=True)
    ]
    old, cells = notebook["cells"], []
    matcher = difflib.SequenceMatcher(None, [*map(_shown, old)], wanted, autojunk=False)
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        left = old[start:end]
        for kind, source in wanted[new_start:new_end]:
            sources = [_shown(cell)[1] for cell in left]
            alike = difflib.get_close_matches(source, sources, 1, 0 if len(left) == 1 else 0.5)
            earlier = left.pop(sources.index(alike[0])) if alike else None
            cells.append(_cell(notebook, earlier, kind, source))
    indent = re.match(r"\{\r?\n(\s+)", text)
    return (
        json.dumps(
            notebook | {"cells": cells}, indent=indent and indent[1], ensure_ascii=text.isascii()
        )
        + "\n"
    )


def _cell(notebook: Any, old: Any, kind: str, source: str) -> Any:
    if old and _shown(old) == (kind, source):
        return old
    lines = re.findall(r"[^\n]*\n|[^\n]+", source)
    if old and old["cell_type"] == kind:
        return old | {"source": lines}
    cell: dict[str, object] = {"cell_type": kind, "metadata": {}, "source": lines}
    if kind == "code":
        cell |= {"execution_count": None, "outputs": []}
    if notebook.get("nbformat_minor", 0) >= 5:  # from then on, each has an id
        cell["id"] = uuid.uuid4().hex[:8]
    return dict(sorted(cell.items()))


def _shown(cell: Any) -> tuple[str, str]:
    """A line of its own that looks like a heading gets a space, and so is none."""
    lines = "".join(cell["source"]).split("\n")
    return cell["cell_type"], "\n".join(f"{s} " if _HEADING.match(f"{s}\n") else s for s in lines)


def _parsed(name: str, text: str) -> Any:
    try:
        notebook = json.loads(text.removeprefix("\ufeff"))
        [*map(_shown, notebook["cells"])]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise ToolError(f"{name} is no valid notebook, so its cells cannot be read.") from None
    return notebook
