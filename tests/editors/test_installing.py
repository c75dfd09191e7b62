"""From no `deskmate` program to the first answer, with the real installer."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pynvim
import pytest
from playwright.sync_api import expect

from installer.environment import ROOT
from tests.support.editors import eventually
from tests.support.fake_server import text
from tests.support.neovim import end
from tests.support.sources import UV_CACHE, copy_sources
from tests.support.vscode import running

pytestmark = [pytest.mark.slow, pytest.mark.editor]
# In one call, since the installer's buffer goes as soon as that has ended.
ALL_TEXT = """return vim.iter(vim.api.nvim_list_bufs()):map(function(buffer)
  return vim.api.nvim_buf_get_lines(buffer, 0, -1, false)
end):flatten():join("\\n")"""


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return (tmp_path / "project").resolve()


@pytest.fixture(autouse=True)
def bare(surroundings, tmp_path, monkeypatch):
    others = [each for each in os.get_exec_path() if not Path(each, "deskmate").exists()]
    monkeypatch.setenv("PATH", os.pathsep.join([f"{tmp_path}/user/.local/bin", *others]))
    monkeypatch.setenv("UV_CACHE_DIR", UV_CACHE)


def test_neovim_installs_the_plugin_from_a_url_and_then_the_program(program, root, tmp_path, fake):
    origin = copy_sources(tmp_path / "deskmate")
    for name in ("plugin", "lua", "editors/nvim"):
        shutil.copytree(ROOT / name, origin / name)
    author = ["-c", "user.name=A", "-c", "user.email=a@example.invalid"]
    for command in (["init"], ["add", "--all"], [*author, "commit", "--message=All"]):
        subprocess.run(["git", *command], cwd=origin, check=True, capture_output=True)
    (init := tmp_path / "init.lua").write_text(
        f"""vim.pack.add({{ "{origin.as_uri()}" }}, {{ confirm = false }})
        require("deskmate").setup({{ width = 70 }})
        vim.ui.select = function(items, _, chosen) chosen(items[3]) end"""
    )
    fake.script.append(text("It is 8123."))
    argv = [program("nvim-0.12"), "-u", str(init), "-n", "--embed", "--headless"]
    nvim = pynvim.attach("child", argv=argv)
    with contextlib.ExitStack() as stack:
        stack.callback(end, nvim, nvim.call("getpid"))
        eventually(lambda: [nvim.vvars["vim_did_enter"]], 1)
        nvim.command(f"set cmdheight=9 nomore | cd {root} | silent! edit price.py")
        nvim.command("Deskmate ask What is MOST_ITEMS?")
        assert any(buffer.name.startswith("term://") for buffer in nvim.buffers)
        eventually(lambda: nvim.exec_lua(ALL_TEXT), "It is 8123.", 180)
        nvim.command("help deskmate")
    assert (tmp_path / "user/.local/bin/deskmate").exists()


@pytest.mark.long
def test_vs_code_installs_the_program_that_its_package_carries(program, vsix, tmp_path, root, fake):
    fake.script.append(text("It is 8123."))
    with running(program("code-server"), program("chromium"), vsix, tmp_path, root) as code:
        code.page.get_by_role("button", name="Install for My Own Server Only").click()
        code.notified("Installing")
        code.run("Deskmate: Open Chat")
        code.ask("What is MOST_ITEMS?")
        expect(code.chat.get_by_text("It is 8123.")).to_be_visible(timeout=180_000)
