"""A task, its copy of a package, and the check that decides it."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.client import Json
from benchmarks.sources import npm_installation, npm_release, source_release

ESBUILD = "esbuild@0.24.0"
CHECK_SECONDS = 60


@dataclass(frozen=True)
class Task:
    name: str
    language: str
    package: str
    """name==version for Python, else name@version."""
    files: int
    """How many files a solution must change. A renamed file counts once."""
    request: str
    check: str
    """A program for check.py or check.cjs, which raises unless the task is solved."""


@dataclass(frozen=True)
class Verdict:
    is_solved: bool
    output: str


def read_tasks(path: Path) -> list[Task]:
    return [Task(**json.loads(line)) for line in path.read_text("utf-8").splitlines()]


def copy_package(task: Task, root: Path) -> None:
    """Leaves out build output, as a checkout would."""
    fetch = source_release if task.language == "Python" else npm_release
    shutil.copytree(fetch(task.package), root, ignore=shutil.ignore_patterns("dist", "*.egg-info"))


def write_proposal(files: list[Json], root: Path) -> None:
    # Removals come first, since one file may take the name that another gives up.
    for file in files:
        if removed := file["path"] if file.get("isDeleted") else file.get("oldPath"):
            (root / removed).unlink()
    for file in files:
        if not file.get("isDeleted"):
            (path := root / file["path"]).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(file["after"], "utf-8", newline="")


def run_check(task: Task, root: Path) -> Verdict:
    here, env = Path(__file__).parent, dict(os.environ)
    if task.language == "Python":
        command = [sys.executable, "-P", str(here / "check.py")]
        env["PYTHONPATH"] = os.pathsep.join([str(root / "src"), str(root)])
        env["PYTHONDONTWRITEBYTECODE"] = env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    else:
        command = ["node", str(here / "check.cjs")]
    if task.language == "TypeScript":
        env["NODE_PATH"] = str(npm_installation(ESBUILD))
    try:
        done = subprocess.run(
            command,
            cwd=root,
            env=env,
            input=task.check.encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=CHECK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return Verdict(False, f"The check took over {CHECK_SECONDS} s.")
    output = done.stdout.decode(errors="replace").rstrip()
    # A status of 0 is not enough: the changed code may end the process early.
    return Verdict(done.returncode == 0 and output.endswith("solved"), output)
