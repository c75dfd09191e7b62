"""Test runs in the sandbox, beside the same by hand: python -m benchmarks.sandbox"""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.checks.projects import check_out
from benchmarks.sources import npm_installation, with_typescript
from deskmate.shadow.sandbox.limits import Ended
from deskmate.shadow.testing.commands import suggested
from deskmate.shadow.testing.reports import Run, read_run
from deskmate.shadow.testing.runner import Runner
from deskmate_tools.workspace import Workspace

# Each with a file, and a slip in it.
PROJECTS = {
    "flask==3.0.3": ("src/flask/config.py", "if key.isupper():", "if key.islower():"),
    "@tanstack/query-core@5.59.0": ("src/utils.ts", "[object Object]", "[object Thing]"),
    "github.com/spf13/cobra": ("args.go", "len(args) != n", "len(args) < n"),
}
_VITEST = "export default { test: { environment: 'jsdom', include: ['src/**/utils.test.tsx'] } }"
_ROUNDS = 3


def project(pin: str, root: Path) -> Path:
    check_out(pin, root)
    if pin.startswith("@"):
        for need in ("jsdom@25.0.1", "vitest@3.2.4"):
            installed = npm_installation(need)
            shutil.copytree(installed, root / "node_modules", symlinks=True, dirs_exist_ok=True)
        manifest = {"type": "module", "scripts": {"test": "vitest"}}
        (root / "package.json").write_text(json.dumps(manifest))
        (root / "vitest.config.ts").write_text(_VITEST)
    return root


def by_hand(command: str, root: Path, name: str, text: str) -> Run:
    original, began = (root / name).read_text(), time.monotonic()
    (root / name).write_text(text)
    variables = {"PATH": f"{root}/.venv/bin:{os.environ['PATH']}", "CI": "1"}
    ran = subprocess.run(
        f"{command} 2>&1", shell=True, cwd=root, env=os.environ | variables, capture_output=True
    )
    (root / name).write_text(original)
    return read_run(command, Ended(ran.stdout.decode(), ran.returncode, time.monotonic() - began))


def measure(pin: str, root: Path) -> None:
    name, right, wrong = PROJECTS[pin]
    workspace, runner = Workspace(project(pin, root)), Runner(with_typescript(), root)
    command, original = suggested(workspace) or "", (root / name).read_text()
    inside, outside = [], []
    for number in range(_ROUNDS + 1):  # the first is cold
        text = original.replace(right, wrong) + "\n" * number
        began = time.monotonic()
        run = runner.run(command, workspace.with_changes({name: text}), 600, (), lambda _: None)
        inside.append(time.monotonic() - began)
        outside.append((own := by_hand(command, root, name, text)).seconds)
    plain = runner.run(command, workspace, 600, (), lambda _: None)
    runner.close()
    is_same = [each.test for each in run.failures] == [each.test for each in own.failures]
    print(f"{pin}: `{command}`")
    print(f"  unchanged: {plain.summary}; with the slip: {run.summary}; by hand: {own.summary}")
    print(f"  the same tests fail: {is_same}; cold: {inside[0]:.1f} s")
    warm = [f"{statistics.median(seconds[1:]):.1f} s" for seconds in (inside, outside)]
    print(f"  warm: {warm[0]}, by hand {warm[1]}")


if __name__ == "__main__":
    for each in PROJECTS:
        with tempfile.TemporaryDirectory() as folder:
            measure(each, Path(folder).resolve() / "project")
