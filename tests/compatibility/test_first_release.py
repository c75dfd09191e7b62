"""Release 0.1.0 itself, out of git's history, beside this one."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from installer.environment import ROOT
from tests.support import neovim, vscode
from tests.support.editors import PRICE, TWO_HUNKS, eventually
from tests.support.fake_server import call, text
from tests.support.random_models import write_model

pytestmark = pytest.mark.slow
RELEASE = "a947517"


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    archived = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archived.returncode:
        pytest.skip("this copy has no git history")
    with tarfile.open(fileobj=io.BytesIO(archived.stdout)) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("old"), filter="data")
    return folder


@pytest.fixture
def root(tmp_path, monkeypatch):
    (root := tmp_path.resolve() / "project").mkdir()
    (root / "price.py").write_text(PRICE)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), os.pathsep)
    return root


@pytest.fixture
def python(root):
    def run(sources, *words):
        path = os.pathsep.join(str(sources / name) for name in ("server", "tools", "memory"))
        env = os.environ | {"PYTHONPATH": path}
        command = [sys.executable, *words]
        return subprocess.check_output(command, cwd=root, env=env, input="", text=True)

    return run


def test_what_it_stored_opens_whole_and_goes_on(old, python, fake):
    def deskmate(sources, *words):
        return python(sources, "-m", "deskmate", *words)

    fake.script += [call("read_file", {"path": "price.py"}), text("The unit is 3 😀.")]
    fake.script += [text(TWO_HUNKS), text("It was 3.")]
    for said in ("What is the unit of price?", "/edit price.py change it", "/remember é is 7"):
        deskmate(old, "ask", "--thread", "t", said)
    assert deskmate(old, "--version") == "deskmate 0.1.0\n"
    looks = (["threads", "--json"], ["memory", "--json"], ["threads", "t"])
    before, after = ([deskmate(each, *look) for look in looks] for each in (old, ROOT))
    assert [*map(json.loads, after[:2])] == [*map(json.loads, before[:2])]
    assert set(before[2].splitlines()) <= set(after[2].splitlines())
    deskmate(ROOT, "ask", "--thread", "t", "What did you say it was?")
    assert ("The unit is 3 😀." in fake.prompt, "é is 7" in fake.prompt) == (True, True)


ENGINE = """
import json, sys
from deskmate.engine.client import EngineClient
from deskmate.engine.messages import Describe, EngineConfig
from deskmate.folders import Folders
client = EngineClient(Folders.from_environment().engines, EngineConfig(sys.argv[1], 1024))
client.ask(Describe())
print(json.loads(client.address.card.read_text())["pid"])
"""


def test_its_running_engine_is_not_talked_to(old, python, tmp_path):
    model = write_model(tmp_path / "random.gguf", "attention")
    first, ours, again = (python(each, "-c", ENGINE, model) for each in (old, ROOT, old))
    assert first == again != ours


@pytest.mark.editor
def test_its_neovim_plugin_works(old, program, root, fake, monkeypatch):
    monkeypatch.setattr(neovim, "EDITORS", old / "editors")
    fake.script += [call("read_file", {"path": "price.py"}), text("The unit is 3.")]
    with neovim.Neovim(program, root) as editor:
        editor.command("Deskmate ask What is the unit?")
        editor.shows("/chat", "`price.py:")
        editor.propose(fake, TWO_HUNKS)
        editor.command("Deskmate accept")
        editor.shows("/project/price.py", TWO_HUNKS)


@pytest.mark.long
@pytest.mark.editor
def test_its_vs_code_extension_works(old, program, root, fake, tmp_path, monkeypatch):
    vscode.install_packages(program("npm"))
    (old / "editors/vscode/node_modules").symlink_to(vscode.EDITORS / "vscode/node_modules")
    monkeypatch.setattr(vscode, "EDITORS", old / "editors")
    vsix = vscode.package_extension(program("npm"), tmp_path)
    edit = {"path": "price.py", "old": "unit = 3", "new": "unit = 4"}
    fake.script += [call("propose_edit", edit), text("It is raised.")]
    with vscode.running(program("code-server"), program("chromium"), vsix, tmp_path, root) as code:
        expect(code.status).to_contain_text("idle")
        code.open("price.py")
        code.run("Deskmate: Open Chat")
        code.ask("Raise the unit to 4")
        code.chat.get_by_role("button", name="Accept", exact=True).click()
        code.open("price.py")
        eventually(code.text, "unit = 4")
