"""Gives a test run the project's dependencies and toolchain, and nothing else of the machine."""

import os
import posixpath
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import psutil

from deskmate.shadow.dependencies import dependency_folders
from deskmate.shadow.node_modules import FOLDER
from deskmate.shadow.python_environment import PythonEnvironment
from deskmate.shadow.sandbox import seatbelt, toolchain
from deskmate.shadow.sandbox.box import Box, Layer
from deskmate.shadow.tree import Shadow
from deskmate_tools.workspace import Workspace

_INSTALLED = f".installed/{FOLDER}"
_VARIABLES = {
    "CI": "1",  # so that no runner goes on to watch for changes
    "NO_COLOR": "1",
    "COLUMNS": "160",
    "PYTHONUNBUFFERED": "1",
    "PYTEST_ADDOPTS": "--tb=short -rfE --continue-on-collection-errors",
    "GOPROXY": "off",
    "CARGO_NET_OFFLINE": "true",
    "npm_config_update_notifier": "false",
}


def box_for(
    command: str, workspace: Workspace, shadow: Shadow, cache: Path, more: Sequence[Path]
) -> Box:
    """`cache` is for compilers, without which each run would build the standard library again."""
    root, python = workspace.root, PythonEnvironment.of(workspace.root)
    variables = toolchain.environment() | _VARIABLES
    programs = [*toolchain.USUAL_PROGRAMS, *re.findall(r"[\w./+-]+", command)]
    programs = [each for each in programs if "/" not in each or each.startswith("/")]
    readable = [*dependency_folders(root), *toolchain.folders_for(programs, variables["PATH"])]
    if python and (interpreter := python.prefix / "bin/python").resolve().name.startswith("py"):
        readable += toolchain.folders_for([str(interpreter)], "")
        variables["PATH"] = f"{interpreter.parent}{os.pathsep}{variables['PATH']}"
    inside = _link_packages(workspace, shadow)
    # Nothing may lay the workspace's own files over the layer.
    readable = [path for path in {*readable, *more} if _is_foreign(path, root, python)]
    compiles = any(name.endswith(("go.mod", "Cargo.toml")) for name in shadow.written)
    if compiles:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        variables |= toolchain.build_caches(cache)
    layer = Layer(shadow.root, root, inside)
    box = Box(shadow.root, variables, readable, [cache] if compiles else [], layer)
    return _with_editables(box, python, root) if psutil.MACOS and python else box


def _is_foreign(path: Path, root: Path, python: PythonEnvironment | None) -> bool:
    if root.is_relative_to(path):
        return False
    is_installed = python and python.prefix != root and path.is_relative_to(python.prefix)
    is_home = Path.home().is_relative_to(root)
    return bool(is_installed) or is_home or not path.is_relative_to(root)


def _link_packages(workspace: Workspace, shadow: Shadow) -> Mapping[str, Path]:
    """Runners write into `node_modules`, so it is a folder of links. Gives what they lead to."""
    manifests = (name for name in shadow.written if posixpath.basename(name) == "package.json")
    inside = {}
    for name in {posixpath.join(posixpath.dirname(each), FOLDER) for each in manifests}:
        real, own = workspace.root / name, shadow.root / name
        is_usable = real.is_dir() and not workspace.is_hidden(f"{name}/-")
        if not is_usable or real.resolve().name != FOLDER:
            continue
        shutil.rmtree(own, ignore_errors=True)
        inside[f"{name}/{_INSTALLED}"] = real.resolve()
        for entry in [*real.glob("[!@]*"), *real.glob("@*/*")]:
            link = own / entry.relative_to(real)
            is_a_cache = entry.name.startswith(".") and entry.name not in (".bin", ".pnpm")
            if not is_a_cache:
                link.parent.mkdir(parents=True, exist_ok=True)
                installed = os.path.relpath(own / _INSTALLED / entry.relative_to(real), link.parent)
                # A monorepo's own package is a relative link, which then leads into the layer.
                link.symlink_to(entry.readlink() if entry.is_symlink() else installed)
    return inside


def _with_editables(box: Box, python: PythonEnvironment, root: Path) -> Box:
    """There the layer is not at the workspace's own path, to which they lead."""
    own = (each.relative_to(root) for each in python.editable if each.is_relative_to(root))
    path = os.pathsep.join(str(seatbelt.place_of(box) / each) for each in own)
    return replace(box, environment={**box.environment, "PYTHONPATH": path})
