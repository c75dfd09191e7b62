"""From a bare install to accepted changes that a language server has judged."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect

from deskmate.languages import typescript
from tests.support.codebases import environment
from tests.support.editors import eventually
from tests.support.fake_server import call, text
from tests.support.neovim import Neovim
from tests.support.vscode import running

pytestmark = [pytest.mark.slow, pytest.mark.editor]
USERS_NPM_SETTINGS = Path.home() / ".npmrc"
FILES = {
    "app.py": "import web\n\nreply = None\n",
    "tsconfig.json": '{"compilerOptions": {"strict": true, "noEmit": true}}',
    "query.ts": "export class Query {\n  isStale() {\n    return true\n  }\n}\n",
    "main.ts": "import { Query } from './query'\n\nnew Query().isStale()\n",
}


@dataclass
class Work:
    slip: dict
    mend: dict
    rename: dict
    dependency: str
    its_file: str

    def mending(self):
        slip, mend = call("propose_edit", self.slip), call("propose_edit", self.mend)
        return [slip, text("Done."), mend, text("Mended.")]

    def renaming(self):
        return [call("propose_rename_symbol", self.rename), text("Renamed.")]

    def looking(self):
        return [call("find_symbol", {"name": self.dependency}), text("Sends it: a request * 47.")]

    def is_saved(self, root):
        return [
            self.mend["new"] in (root / self.mend["path"]).read_text()
            and self.rename["to"] in (root / self.rename["path"]).read_text()
        ]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "my é").mkdir()
    return (tmp_path / "my é").resolve()


@pytest.fixture
def work(root, write, folders, monkeypatch):
    write({**environment("../elsewhere"), **FILES})
    folders.languages.unlink()
    monkeypatch.setenv("npm_config_userconfig", str(USERS_NPM_SETTINGS))
    monkeypatch.setenv("VIRTUAL_ENV", str(root.parent / "elsewhere"))
    return Work(
        {"path": "app.py", "old": "None", "new": "web.Client().get('/')"},
        {"path": "app.py", "old": ".get(", "new": ".send("},
        {"path": "query.ts", "name": "Query.isStale", "to": "isOutdated"},
        "web.Client.send",
        "_client.py",
    )


def compiles(folders, root):
    return subprocess.run([typescript.program(folders), "-p", root]).returncode == 0


def test_in_neovim(program, fake, work, root, folders, monkeypatch):
    monkeypatch.chdir(root)
    with Neovim(program, root) as editor:
        editor.lua("vim.fn.inputlist = function(lines) vim.g.asked = lines[1] return 2 end")
        for replies, judge in ((work.mending(), "ty"), (work.renaming(), "TypeScript")):
            fake.script += replies
            editor.command(f"Deskmate ask Change it for {judge}")
            editor.shows("/chat", f"Types: {judge}, no new errors")
            editor.rests()
            editor.keys("a")
            editor.says("Changed")
        editor.command("wall")
        assert (editor.nvim.vars["asked"], work.is_saved(root)) == (typescript.OFFER, [True])
        fake.script += work.looking()
        editor.command("Deskmate ask What does it do?")
        editor.shows("/chat", "Sends it")
        editor.rests()
        editor.press("/chat", f"/{work.its_file}:", "<CR>")
        assert editor.nvim.current.buffer.name.endswith(work.its_file)
    assert compiles(folders, root)


def test_in_vscode(program, vsix, fake, work, root, folders, tmp_path):
    with running(program("code-server"), program("chromium"), vsix, tmp_path, root) as code:
        expect(code.status).to_contain_text("idle")
        code.run("Deskmate: Open Chat")
        for replies, judge in ((work.mending(), "ty"), (work.renaming(), "TypeScript")):
            fake.script += replies
            code.ask(f"Change it for {judge}")
            if judge == "TypeScript":
                expect(code.dialog).to_contain_text(typescript.OFFER)
                code.read_dialog()
                code.dialog.get_by_role("button", name="Allow").click()
            expect(code.chat.locator("main")).to_contain_text(f"Types: {judge}, no new errors")
            expect(code.page.locator(".tab.active")).to_contain_text("(proposed)")
            code.chat.get_by_role("button", name="Accept", exact=True).click()
            expect(code.page.locator(".tab", has_text="(proposed")).to_have_count(0)
        eventually(lambda: code.run("File: Save All Files") or [compiles(folders, root)], True)
        eventually(lambda: code.run("File: Save All Files") or work.is_saved(root), True)
        fake.script += work.looking()
        code.ask("What does it do?")
        code.chat.get_by_role("button", name=work.its_file).first.click()
        expect(code.page.locator(".tab.active")).to_contain_text(work.its_file)
    assert compiles(folders, root)
