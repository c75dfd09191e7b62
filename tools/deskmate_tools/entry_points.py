"""Where a project is started or imported: by its manifests, and by the names of its files."""

import contextlib
import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

from deskmate_tools.errors import ToolError
from deskmate_tools.workspace import Workspace

_CONSOLE_SCRIPT = re.compile(r"""(?m)^[\s"'\[]*([\w-]+) ?= ?([\w.]+:\w+)""")
_RUN = re.compile(
    r"(^|/)(__main__\.py|manage\.py|main\.(go|rs|c|cc|cpp)|Main\.java|\w*Application\.java"
    r"|Program\.cs)$|^(src/)?(main|app|cli|server)\.(py|[cm]?[jt]s)$"
)
_IMPORTED = re.compile(r"((src|lib)/)?(\w+/__init__\.py|index\.[cm]?[jt]sx?|lib\.rs)")
_MOST = 6


def entry_points(workspace: Workspace, source: Sequence[str]) -> list[str]:
    """In Markdown. `source` is the files of code that are no tests."""
    found: list[str] = []
    for name in ("pyproject.toml", "setup.cfg", "setup.py", "package.json"):
        # A manifest that is missing, or not as its format has it, says nothing.
        with contextlib.suppress(ToolError, ValueError, AttributeError, TypeError):
            if name in workspace.listing.paths:
                found += _declared(name, "\n".join(workspace.lines(name)), source)
    found += [f"`{path}` is what is imported" for path in filter(_IMPORTED.fullmatch, source)][:2]
    found += [f"`{path}` is run" for path in filter(_RUN.search, source)]
    return list(dict.fromkeys(found))[:_MOST]


def _declared(name: str, text: str, source: Sequence[str]) -> Iterator[str]:
    commands: Any
    if name == "package.json":
        manifest = json.loads(text)
        commands = manifest.get("bin", {})
        commands = {manifest.get("name"): commands} if isinstance(commands, str) else commands
        if (main := posixpath.normpath(manifest.get("main", "."))) in source:
            yield f"`{main}` is what is imported"
    elif name == "pyproject.toml":
        manifest = tomllib.loads(text)
        project = manifest.get("project") or manifest.get("tool", {}).get("poetry", {})
        commands = project.get("scripts", {})
    else:
        commands = dict(_CONSOLE_SCRIPT.findall(text))
    for command, target in commands.items():
        yield f"the command `{command}` runs `{target}`"
