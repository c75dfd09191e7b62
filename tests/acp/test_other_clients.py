"""A client that we did not write."""

import shlex
import subprocess
import sys

import pytest

from benchmarks.sources import npm_installation
from tests.support.editors import PRICE
from tests.support.fake_server import call, text

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def acpx(program):
    return [program("node-22"), npm_installation("acpx@0.19.1") / ".bin/acpx"]


@pytest.mark.parametrize(("flag", "unit"), [("--approve-all", "4"), ("--deny-all", "3")])
def test_acpx_changes_a_file_only_if_it_approves(acpx, root, write, fake, flag, unit):
    write({"price.py": PRICE})
    edit = call("propose_edit", {"path": "price.py", "old": "unit = 3", "new": "unit = 4"})
    fake.script += [edit, text("The unit is raised.")]
    agent = ["--agent", f"{shlex.quote(sys.executable)} -m deskmate acp"]
    command = [*acpx, *agent, flag, "exec", "Raise the unit to 4"]
    done = subprocess.run(command, cwd=root, input="", capture_output=True, text=True, timeout=90)
    assert "The unit is raised." in done.stdout, done.stderr
    assert (root / "price.py").read_text() == PRICE.replace("3", unit)
