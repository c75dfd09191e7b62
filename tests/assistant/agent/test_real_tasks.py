"""Tasks of `benchmarks.agent`, solved through a server by a model that slips once in each."""

import json
from pathlib import Path

import pytest

from benchmarks.agent.__main__ import attempt_task
from benchmarks.agent.tasks import copy_package, read_tasks
from benchmarks.client import serving
from tests.support.editors import reasons
from tests.support.fake_server import call, status, text

TASKS = read_tasks(Path(__file__).parents[3] / "benchmarks/data/agent-tuning.jsonl")
PARSER, SIGNER = "src/tomli/_parser.py", "src/itsdangerous/signer.py"
IMPORT, BLOCKED = "from .exc import BadSignature", "    def is_blocked(self"
LISTING = (
    "    def list_blocked(self) -> list[str]:\n"
    "        return sorted(filter(self.is_blocked, self._name2plugin))\n\n"
)


def edit(path, old, new):
    return call("propose_edit", {"path": path, "old": old, "new": new})


def markup(name, **arguments):
    return f"<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"


SCRIPTS = {
    "rename-types-module": [
        text(markup("propose_rename", path="src/tomli/_types.py", to="src/tomli/_aliases.py"))
    ],
    "leading-bom": [
        status(500, "error parsing tool call"),
        edit(PARSER, "src = __s.", 'src = __s.removeprefix("\\ufeff").'),
    ],
    "blocked-names": [
        edit("src/pluggy/_manager.py", BLOCKED, (LISTING + BLOCKED).replace("\n", "\\n")),
        edit("src/pluggy/_manager.py", BLOCKED, LISTING + BLOCKED),
    ],
    "cache-size-parameter": [
        reasons(
            markup("propose_edit", path="internal/lrucache.js", old="= 1000", new="= max"), text("")
        ),
        edit("internal/lrucache.js", "constructor ()", "constructor (max = 1000)"),
    ],
    "separator-exception": [
        edit(
            "src/itsdangerous/exc.py",
            "class BadData(",
            "class BadSeparator(ValueError):\n    pass\n\n\nclass BadData(",
        ),
        text(""),
        edit(SIGNER, IMPORT, f"from .exc import BadSeparator\n{IMPORT}"),
        edit(SIGNER, "raise ValueError(", "raise BadSeparator("),
        edit(
            "src/itsdangerous/__init__.py",
            IMPORT,
            f"from .exc import BadSeparator as BadSeparator\n{IMPORT}",
        ),
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SCRIPTS)
async def test_a_slip_does_not_cost_the_task(fake, tmp_path, name):
    task, root = next(each for each in TASKS if each.name == name), tmp_path.resolve() / "project"
    copy_package(task, root)
    fake.script += [*SCRIPTS[name], text("Done.")]
    async with serving([root]) as client:
        attempt = await attempt_task(client, task, root)
    assert attempt.verdict.is_solved, attempt.verdict.output
    assert (attempt.turn["ending"], fake.script) == ("answered", [])
