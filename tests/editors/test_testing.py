"""A failing test is fixed in one turn, after a wrong first try."""

import re
import sys

import pytest
from playwright.sync_api import expect

from tests.support.editors import eventually
from tests.support.fake_server import call, text
from tests.support.gates import bytes_and_modes
from tests.support.neovim import Neovim
from tests.support.vscode import running

pytestmark = [pytest.mark.slow, pytest.mark.editor, pytest.mark.usefixtures("sandbox")]
COMMAND = f"{sys.executable} -m unittest"
TEST = """import unittest
from price import price

class Prices(unittest.TestCase):
    def test_two(self):
        self.assertEqual(price(2), 11)
"""


@pytest.fixture
def root(tmp_path):
    (tmp_path / "my é").mkdir()
    return (tmp_path / "my é").resolve()


@pytest.fixture
def job(root, write, fake):
    """The file, and what it holds in the end."""
    write({"test_price.py": TEST})
    for old, new in ("34", "45"):
        edit = {"path": "price.py", "old": f"unit = {old}", "new": f"unit = {new}"}
        fake.script += [call("propose_edit", edit), text("All tests pass now.")]
    return "price.py", "unit = 5", COMMAND


def test_in_neovim(program, root, job, monkeypatch):
    (name, mended, command), before = job, bytes_and_modes(root)
    monkeypatch.chdir(root)
    with Neovim(program, root) as editor:
        editor.lua("vim.fn.inputlist = function() return 2 end")
        editor.lua("local typed = ...; vim.fn.input = function() return typed end", command)
        editor.command("Deskmate ask /fix")
        editor.shows("/chat", " passed")
        editor.rests()
        editor.press("/chat", "Test output", "<CR>")
        editor.shows("/chat", f"$ {command}")
        assert bytes_and_modes(root) == before
        editor.command("Deskmate review")
        editor.keys("a")
        editor.says("Changed")
        editor.command("wall")
    assert mended in (root / name).read_text()


def test_in_vscode(program, vsix, root, job, tmp_path):
    (name, mended, command), before = job, bytes_and_modes(root)
    with running(program("code-server"), program("chromium"), vsix, tmp_path, root) as code:
        expect(code.status).to_contain_text("idle")
        code.run("Deskmate: Open Chat")
        code.ask("/fix")
        code.read_dialog()
        code.dialog.get_by_role("button", name="Edit…").click()
        expect(code.page.locator(".quick-input-box input")).to_have_value(re.compile("^python3"))
        code.page.locator(".quick-input-box input").fill(command)
        code.keys.press("Enter")
        expect(code.page.locator(".tab.active")).to_contain_text("(proposed)")
        code.chat.get_by_text("Test output").click()
        expect(code.chat.get_by_text(f"$ {command}")).to_be_visible()
        assert bytes_and_modes(root) == before
        code.chat.get_by_role("button", name="Accept", exact=True).click()
        expect(code.chat.locator(".verdict")).to_contain_text("Changed")
        code.open(name.rpartition("/")[2])
        code.keys.press("Control+s")
        eventually((root / name).read_text, mended)
