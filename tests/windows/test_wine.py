"""Windows Python under Wine, with real pipes, drive letters and a file system that ignores case."""

import asyncio
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import pytest

from benchmarks.client import serving
from tests.support import wine
from tests.support.acp_client import acp_editor
from tests.support.fake_server import call, text
from tests.support.text_edits import apply_edits

pytestmark = [pytest.mark.slow, pytest.mark.windows, pytest.mark.xdist_group("one Wine")]
PRICE = "def price(count):\r\n    return count * 3\r\n"
DRIVE = wine.HOME / "prefix/drive_c"


@pytest.fixture(scope="module")
def windows(program):
    for name in ("wine", f"{wine.TARGET}-g++-posix", "micromamba", "cmake"):
        program(name)
    wine.build()
    env = os.environ | wine.environment()
    subprocess.run(["wineserver", "--persistent"], env=env)  # else each program boots Windows
    yield
    subprocess.run(["wineserver", "--kill"], env=env)


@pytest.fixture
def root(windows, folders, monkeypatch):
    with tempfile.TemporaryDirectory(dir=DRIVE, ignore_cleanup_errors=True) as scratch:
        for name, value in wine.environment().items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("DESKMATE_HOME", f"C:\\{Path(scratch).name}\\home")
        (folder := Path(scratch, "My é #1 100%")).mkdir()
        yield folder


@pytest.fixture
def uri(root, write):
    write({"Src/Price.py": PRICE, "Src/port.py": "LISTEN_PORT = 8123\r\n", ".env": "KEY=hunter2"})
    place = quote(root.relative_to(DRIVE).as_posix())
    return lambda name="", drive="c%3A": f"file:///{drive}/{place}/{name}".rstrip("/")


def deskmate(root, *arguments, given=b"", program=("-m", "deskmate")):
    """Under Wine an engine keeps its starter's standard error open, so that has no end to read."""
    command = [*wine.PYTHON, *program, *arguments]
    with (log := root.with_name("errors")).open("wb") as errors:
        streams = {"input": given, "stdout": subprocess.PIPE, "stderr": errors}
        done = subprocess.run(command, cwd=root, timeout=100, **streams)
    assert done.returncode == 0, log.read_text(errors="replace")
    return done.stdout.decode(), log.read_text()


async def test_a_day_in_an_editor(uri, fake, write):
    async def found(words):
        hits = (await client.request("deskmate/search", {"query": words}))["hits"]
        return [hit["path"] for hit in hits]

    def apply(params):
        [entry] = params["edit"]["documentChanges"]
        assert entry["textDocument"] == {"uri": opened, "version": 0}
        edited.append(apply_edits(unsaved, entry["edits"]))
        change = {"textDocument": {"uri": opened, "version": 1}}
        client.notify("textDocument/didChange", change | {"contentChanges": [{"text": edited[0]}]})
        return {"applied": True}

    opened, unsaved, edited = uri("src/PRICE.py", "C:"), f"# unsaved\r\n{PRICE}", []
    fake.script += [
        text("It is 8123."),
        call("read_file", {"path": "src\\..\\.ENV"}),
        call("propose_edit", {"path": "src\\price.py", "old": "* 3", "new": "* 4"}),
        text("Done."),
    ]
    async with asyncio.timeout(120), serving([uri()], python=wine.PYTHON) as client:
        client.open(opened, unsaved)
        client.handlers["workspace/applyEdit"] = apply
        turn = await client.chat("Which port is in @src\\PORT.py?", workspace=uri(drive="C:"))
        assert [each["path"] for each in turn["citations"]] == ["Src/port.py"]

        turn = await client.chat("Make the price 4 each", thread=turn["thread"])
        assert "looks like a secret" in fake.prompt
        assert "hunter2" not in fake.prompt
        assert [file["path"] for file in turn["proposal"]["files"]] == ["Src/Price.py"]
        assert turn["proposal"]["checks"][-2] == "Types: ty, no new errors"
        accept = {"id": turn["proposal"]["id"], "accept": True}
        assert (await client.request("deskmate/resolveProposal", accept))["outcome"] == "applied"
        assert edited == [unsaved.replace("3", "4")]

        assert await found("unsaved") == ["Src/Price.py"]
        write({"Src/deep/zebra.py": "def stripes(): ...\n"})
        while await found("stripes") != ["Src/deep/zebra.py"]:
            await asyncio.sleep(0.2)

    async with serving([uri(drive="C:").replace("My", "my")], python=wine.PYTHON) as client:
        [thread] = (await client.request("deskmate/threads", {}))["threads"]
        assert (thread["name"], thread["turns"]) == (turn["thread"], 2)
        await client.request("deskmate/deleteThread", {"thread": thread["name"]})


async def test_the_agent_protocol_answers(root, uri, fake):
    fake.script.append(text("It is 8123."))
    async with acp_editor(root, reads=False, python=wine.PYTHON) as editor:
        cwd = "C:\\" + str(root.relative_to(DRIVE)).replace("/", "\\")
        editor.session = (await editor.agent.new_session(cwd=cwd, mcp_servers=[])).session_id
        assert await editor.prompt("What is LISTEN_PORT?") == "end_turn"
    assert "Src/port.py" in editor.said()


def test_a_pipe_is_read_and_the_answer_is_utf_8(root, uri, fake):
    fake.script.append(text("It is 😀 안녕."))
    command = [*wine.PYTHON, "-m", "deskmate", "ask", "What is LISTEN_PORT?"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=root, **pipes) as process:
        assert "It is 😀 안녕." in process.communicate("안녕?".encode(), 60)[0].decode()
    assert "안녕?" in fake.prompt


CTRL_C = """
import signal, threading
from deskmate.__main__ import main
from deskmate.cli.display import Display
hear = Display.hear
def press(display, event):
    hear(display, event)
    if getattr(event, "text", "") == "So far":
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
Display.hear = press
main()
"""


def test_ctrl_c_stops_an_answer_and_the_chat_goes_on(root, uri, fake):
    fake.script += [text("So far", hang=True), text("Back again.")]
    typed = "Hello\r\nWho says 你好?\r\n".encode()
    out, errors = deskmate(root, "chat", given=typed, program=("-c", CTRL_C))
    assert "Who says 你好?" in fake.prompt
    assert "Stopped." in errors
    assert "Back again." in out


def test_the_engine_answers_and_resumes_a_thread(root, uri, small_model, monkeypatch):
    model = shutil.copy(small_model, root.parent / "modèle.gguf")
    monkeypatch.setenv("DESKMATE_MODEL", wine.windows_path(model))
    monkeypatch.setenv("DESKMATE_MAX_TOKENS", "30")
    ask = ["ask", "--json", "--thread", "t"]
    first = json.loads(deskmate(root, *ask, "What is the value of LISTEN_PORT?")[0])
    second = json.loads(deskmate(root, *ask, "Thanks!")[0])
    assert "8123" in first["answer"]
    assert second["usage"]["cachedTokens"] >= first["usage"]["promptTokens"] // 2
