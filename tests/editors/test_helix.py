"""Helix has no plugin, so this is the plain LSP path, with the configuration from the docs."""

import re
import subprocess

import pytest

from tests.support.editors import EDITORS, PRICE, TWO_HUNKS, eventually
from tests.support.fake_server import text

pytestmark = [pytest.mark.slow, pytest.mark.editor]


class Helix:
    def __init__(self, tmux, socket):
        self._tmux = [tmux, "-u", "-f", "/dev/null", "-S", socket]

    def tmux(self, *arguments):
        return subprocess.check_output([*self._tmux, *arguments], text=True)

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, words):
        eventually(self.screen, words)

    def act(self, title):
        self.keys("Space", "a")
        self.shows(f"Deskmate: {title}")
        rows = re.findall(
            r"Deskmate: (Explain|Edit|Simplify|Write|Add|Summarize|Discard|Apply)", self.screen()
        )
        assert rows[0] != "Apply"
        self.keys(*["Down"] * rows.index(title.split()[0]), "Enter")

    def command(self, line):
        self.keys(f":{line}", "Enter")


@pytest.fixture
def helix(program, tmp_path, root, fake):
    docs = (EDITORS.parent / "docs/editors.md").read_text("utf-8")
    (tmp_path / "config/helix").mkdir(parents=True)
    (tmp_path / "config/helix/languages.toml").write_text(
        re.search("```toml\n(.*?)```", docs, re.S)[1]
    )
    editor, log = Helix(program("tmux"), str(tmp_path / "s")), tmp_path / "log"
    command = [program("hx"), "-v", "--log", str(log), "price.py"]
    editor.tmux("new-session", "-d", "-x", "160", "-y", "40", *command)
    eventually(lambda: log.read_text() if log.exists() else "", "textDocument/didOpen")
    yield editor
    editor.tmux("kill-server")


@pytest.fixture(autouse=True)
def inside(root, monkeypatch):
    monkeypatch.chdir(root)


def test_answers_and_edits(helix, fake, root):
    def propose():
        fake.script.append(text(TWO_HUNKS))
        helix.keys("%")
        helix.act("Simplify")
        helix.shows("+    unit = 4")
        helix.command("bc")
        helix.shows("NOR   price.py")

    def saved():
        (root / "price.py").unlink()
        helix.command("w!")
        eventually(
            lambda: [path.name for path in root.iterdir() if path.stat().st_size], "price.py"
        )
        return (root / "price.py").read_text()

    fake.script.append(text("It sets the unit."))
    helix.keys("j", "x")
    helix.act("Explain")
    helix.shows("It sets the unit.")
    assert "```python\nunit = 3\n```" in fake.prompt
    helix.command("bc")

    propose()
    helix.act("Discard proposal")
    helix.shows("Nothing was changed")
    assert saved() == PRICE

    propose()
    helix.keys("g", "g", "j", "j", "A", "0", "Escape")
    helix.shows("NOR")
    helix.act("Apply proposal")
    helix.shows("has changed there")
    assert saved() == PRICE.replace("1", "10")

    helix.keys("u")
    propose()
    helix.act("Apply proposal")
    helix.shows("Changed price.py")
    assert saved() == TWO_HUNKS
