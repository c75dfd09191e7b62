"""Puts a language server into the sandbox, where there is one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from deskmate.languages.servers import Launch
from deskmate.shadow.dependencies import dependency_folders
from deskmate.shadow.node_modules import FOLDER
from deskmate.shadow.sandbox import toolchain
from deskmate.shadow.sandbox.box import Box, NoSandboxError
from deskmate.shadow.sandbox.probe import find_sandbox
from deskmate.shadow.tree import Shadow


def confined(
    launch: Launch, root: Path, shadow: Shadow, readable: Sequence[Path], cache: Path
) -> Launch:
    """It sees the shadow and the dependencies, and not the workspace itself."""
    try:
        sandbox = find_sandbox(root)
    except NoSandboxError:
        return launch
    program, *arguments = launch.command
    path = launch.environment.get("PATH", "")
    given = [Path(word) for word in arguments if word.startswith("/")]
    needed = [*toolchain.folders_for([program, *toolchain.USUAL_PROGRAMS], path), *given]
    needed += [*dependency_folders(root), *readable, Path(program).resolve()]
    needed = [_outermost_packages(each) for each in needed]
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    environment = {**launch.environment, **toolchain.build_caches(cache)}
    environment |= {"GOPLSCACHE": str(cache / "gopls"), "TMPDIR": "/tmp"}
    box = Box(shadow.root, environment, sorted(set(needed)), [shadow.home, cache])
    return replace(launch, command=sandbox(box, launch.command), environment=environment)


def _outermost_packages(path: Path) -> Path:
    """A JavaScript package needs those beside it."""
    return Path(*path.parts[: path.parts.index(FOLDER) + 1]) if FOLDER in path.parts else path
