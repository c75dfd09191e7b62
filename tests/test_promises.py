"""No front writes into a workspace: each is watched while a model tries all that it can."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.client import serving
from tests.support.acp_client import acp_editor
from tests.support.editors import PRICE, four_files
from tests.support.fake_server import call, text

pytestmark = pytest.mark.slow
READING = [("git_diff", {}), ("git_diff", {"path": "limits.py"}), ("read_file", {"path": "."})]


@pytest.fixture
def writes(root, git, commit, write, fake, tmp_path, monkeypatch):
    """What Python has done there, and what has changed there by any means, git's files included."""

    def state():
        return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in root.rglob("*")}

    commit({"price.py": PRICE, "limits.py": "\nMOST_ITEMS = 8123\n", "old.py": "UNUSED = 1\n"})
    write({"staged.py": "NEW = 1\n"})
    git("add", "staged.py")
    write({"price.py": PRICE, "limits.py": "\nMOST_ITEMS = 8123  # at once\n"})
    fake.script += [call(*each) for each in READING]
    (notes := tmp_path / "writes").touch()
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "support/watching"), os.pathsep)
    monkeypatch.setenv("WATCHED", str(root))
    monkeypatch.setenv("WRITES", str(notes))
    monkeypatch.chdir(root)
    before = state()
    return lambda: [*notes.read_text().split(), *dict(state().items() ^ before.items())]


def test_the_watch_sees_a_write_that_leaves_no_trace(writes):
    script = "import pathlib; open('x', 'w').close(); pathlib.Path('x').unlink()"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert writes() == ["open", "os.remove"]


def test_the_command_line(writes, fake):
    fake.script += [*four_files(), text("UNUSED = 2"), text("Mark the limit")]
    commands = ["ask Tidy up", "edit old.py use 2", "ask /commit", "index", "memory --add tabs"]
    for command in commands:
        words = [sys.executable, "-m", "deskmate", *command.split()]
        subprocess.run(words, input=b"", check=True, capture_output=True)
    assert (fake.script, writes()) == ([], [])


async def test_the_language_server_even_after_a_yes(writes, fake, root):
    fake.script += four_files()
    able = {"workspace": {"workspaceEdit": {"resourceOperations": ["create", "rename", "delete"]}}}
    async with serving([root], able) as client:
        client.handlers["workspace/applyEdit"] = lambda _: {"applied": False}
        proposal = (await client.chat("Tidy up"))["proposal"]
        assert client.heard("workspace/applyEdit") == []
        await client.request("deskmate/resolveProposal", {"id": proposal["id"], "accept": True})
    assert (len(client.heard("workspace/applyEdit")), writes()) == (1, [])


async def test_the_agent_protocol_even_after_a_yes(writes, fake, root):
    fake.script += [*four_files()[:3], text("Done."), *four_files()[3:]]
    async with acp_editor(root) as editor:
        await editor.new()
        await editor.prompt("Tidy up")
        await editor.prompt("Now move the prices")
    assert (len(editor.writes), writes()) == (3, [])
