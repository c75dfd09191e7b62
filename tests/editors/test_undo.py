"""A change of every kind is accepted, run, and undone after a restart."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.fake_server import call, text
from tests.support.gates import bytes_and_modes
from tests.support.neovim import Neovim
from tests.support.vscode import running

pytestmark = [pytest.mark.slow, pytest.mark.editor]
REMARK = "# déjà réglé à l'été\r\n"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "my é").mkdir()
    return (tmp_path / "my é").resolve()


@pytest.fixture
def before(root, write, fake, git, commit):
    (root / ".git/HEAD").write_text("ref: refs/heads/main\n")
    main = "from price import price\n\nprint(price(1))\n"
    commit({"main.py": main, "run.sh": "\ufeffold\r\n", "a.txt": "a\n", "b.txt": "bee\n"})
    write({"untracked.sh": "\ufeffecho\r\nno end", "latin.txt": f"{REMARK}3\r\n".encode("cp1252")})
    for name in ("run.sh", "untracked.sh"):
        (root / name).chmod(0o750)
    renames = {"price.py": "shop/cost.py", "run.sh": "old.sh", "a.txt": "t", "b.txt": "a.txt"}
    edits = [("new/tax.py", "", "TAX = 10\n"), ("run.sh", "", "new\n"), ("latin.txt", "3", "4")]
    edits += [("main.py", "print(", "from new.tax import TAX\n\nprint(TAX + ")]
    fake.script += [
        *(call("propose_rename", {"path": path, "to": to}) for path, to in renames.items()),
        call("propose_rename", {"path": "t", "to": "b.txt"}),
        *(call("propose_edit", {"path": path, "old": old, "new": new}) for path, old, new in edits),
        call("propose_delete", {"path": "untracked.sh"}),
        text("Done."),
    ]
    return bytes_and_modes(root)


def check_accepted(root, before):
    run = subprocess.run(
        [sys.executable, "-B", "main.py"], cwd=root, capture_output=True, text=True
    )
    assert (run.stdout, run.stderr) == ("14\n", "")
    now = bytes_and_modes(root)
    assert [now[name] for name in ("old.sh", "a.txt", "b.txt")] == [
        before[name] for name in ("run.sh", "b.txt", "a.txt")
    ]
    assert (now["run.sh"][0], "untracked.sh" in now) == (b"new\n", False)
    assert now["latin.txt"][0] == f"{REMARK}4\r\n".encode("cp1252")


def test_in_neovim(program, root, before, monkeypatch):
    monkeypatch.chdir(root)
    with Neovim(program, root) as editor:
        editor.command("Deskmate ask Change it all")
        editor.shows("/chat", "Git has no copy of untracked.sh")
        editor.rests()
        editor.keys("a")
        editor.says("Saved.")
        check_accepted(root, before)
    with Neovim(program, root) as editor:
        editor.command("Deskmate undo")
        editor.says("undone")
        assert bytes_and_modes(root) == before
        editor.command("Deskmate review")
        editor.keys("a")
        editor.says("Saved.")
        check_accepted(root, before)
        editor.command("Deskmate")
        editor.press("/chat", "[Undo]", "<CR>")
        editor.says("undone")
        assert bytes_and_modes(root) == before


def test_in_vscode(program, vsix, root, before, tmp_path):
    def press(name, then):
        code.chat.get_by_role("button", name=name, exact=True).click()
        expect(code.chat.locator(".verdict")).to_contain_text(then)

    with running(program("code-server"), program("chromium"), vsix, tmp_path, root) as code:
        expect(code.status).to_contain_text("idle")
        code.run("Deskmate: Open Chat")
        code.ask("Change it all")
        expect(code.page.locator(".tab.active")).to_contain_text("(proposed")
        press("Accept", "Saved.")
        check_accepted(root, before)
        code.run("Deskmate: Restart")
        code.page.reload()
        press("Undo", "Undone")
        assert bytes_and_modes(root) == before
        press("Accept", "Changed")
        check_accepted(root, before)
        code.ask("/undo")
        expect(code.chat.locator("main")).to_contain_text("Undone: ")
        assert bytes_and_modes(root) == before
