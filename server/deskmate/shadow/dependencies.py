"""Where the source of a workspace's dependencies lies."""

import contextlib
import os
import re
from pathlib import Path

from deskmate.shadow.python_environment import PythonEnvironment

_PROJECT_FILES = ("pyproject.toml", "setup.py", "go.mod")


def dependency_folders(root: Path) -> list[Path]:
    folders = [above / "node_modules" for above in (root, *root.parents)]
    go_path = os.environ.get("GOPATH", "").split(os.pathsep)[0] or Path.home() / "go"
    folders.append(Path(os.environ.get("GOMODCACHE") or Path(go_path, "pkg", "mod")))
    if environment := PythonEnvironment.of(root):
        folders += environment.site_packages
        folders += [folder for folder in environment.editable if _is_a_project(folder, root)]
    with contextlib.suppress(OSError):
        manifest = (root / "go.mod").read_text("utf-8", errors="replace")
        replaced = (root / name for name in re.findall(r'=> *"?([./][^"\s]*)', manifest))
        folders += [folder for folder in replaced if _is_a_project(folder.resolve(), root)]
    return [folder.resolve() for folder in folders if os.path.isdir(folder)]  # noqa: PTH112


def _is_a_project(folder: Path, root: Path) -> bool:
    """A `.pth` file or a `go.mod` in the workspace could name any folder."""
    has_manifest = any(
        (f / name).is_file() for f in (folder, folder.parent) for name in _PROJECT_FILES
    )
    return has_manifest and not (root.is_relative_to(folder) or Path.home().is_relative_to(folder))
