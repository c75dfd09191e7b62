"""A request, the state of the package in which it is made, and the program that decides it."""

import json
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.agent.tasks import Task, copy_package, run_check, write_proposal
from benchmarks.client import Json

Edit = tuple[str, str, str]
"""A file, text that it holds once, and what takes the place of that."""


@dataclass(frozen=True)
class Case:
    name: str
    job: str
    language: str
    package: str
    request: str
    mention: str = ""
    """The right code, for a run in which the user names it."""
    committed: list[Edit] = field(default_factory=list)
    """Made before the one commit, to plant a bug."""
    staged: list[Edit] = field(default_factory=list)
    """Made after it, to be reviewed."""
    cursor: tuple[str, str] | None = None
    """A file, and text on the line."""
    diagnostic: str = ""
    """What the editor reports on that line."""
    says: list[str] = field(default_factory=list)
    never: list[str] = field(default_factory=list)
    """Patterns, of which the answer must match all and none."""
    cites: list[str] = field(default_factory=list)
    check: str = ""
    """A program that is run on the package with the proposal applied, as in benchmarks.agent."""

    @property
    def task(self) -> Task:
        return Task(self.name, self.language, self.package, 1, self.request, self.check)

    def set_up(self, root: Path) -> Json:
        """Gives the editor's part of the request."""
        copy_package(self.task, root)
        _apply(self.committed, root)
        _git(root, "init", "-q")
        _git(root, "add", "-A")
        _git(root, "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "-qm.")
        _apply(self.staged, root)
        _git(root, "add", "-A")
        if not self.cursor:
            return {}
        text = (file := root / self.cursor[0]).read_text("utf-8")
        at = {"line": text[: text.index(self.cursor[1])].count("\n"), "character": 0}
        place = {"start": at, "end": at}
        problems = [{"range": place, "message": self.diagnostic}] if self.diagnostic else []
        return {"textDocument": {"uri": file.as_uri()}, "range": place, "diagnostics": problems}

    def fault(self, turn: Json, root: Path) -> str | None:
        """None if the turn is right."""
        flags, answer = re.IGNORECASE | re.DOTALL, turn["answer"]
        faults = [f"It lacks {each}" for each in self.says if not re.search(each, answer, flags)]
        faults += [f"It has {each}" for each in self.never if re.search(each, answer, flags)]
        cited = {each["path"] for each in turn["citations"]}
        faults += [f"It does not cite {path}" for path in self.cites if path not in cited]
        if self.check:
            write_proposal(turn.get("proposal", {}).get("files", []), root)
            verdict = run_check(self.task, root)
            faults += [] if verdict.is_solved else [verdict.output[-300:]]
        return next(iter(faults), None)


def read_cases(path: Path) -> list[Case]:
    return [Case(**json.loads(line)) for line in path.read_text("utf-8").splitlines()]


def _apply(edits: list[Edit], root: Path) -> None:
    for name, old, new in edits:
        text = (root / name).read_text("utf-8")
        if text.count(old) != 1:
            raise ValueError(f"{name} has {old!r} {text.count(old)} times.")
        (root / name).write_text(text.replace(old, new), "utf-8")


def _git(root: Path, *arguments: str) -> None:
    subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)
