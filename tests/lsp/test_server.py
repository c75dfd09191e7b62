"""The server over real pipes, with a scripted endpoint or the real small model."""

import asyncio
import json
import subprocess
import sys

import psutil
import pytest
import pytest_lsp
from lsprotocol import types

from benchmarks.client import RequestError, serving
from tests.support.fake_server import FakeServer, call, text
from tests.support.waiting import until

pytestmark = pytest.mark.slow
CANCELLED = -32800


def test_starting_loads_neither_langchain_nor_a_model():
    code = "import sys, deskmate.__main__, deskmate.lsp.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"langchain_core", "llama_cpp", "numpy", "pydantic"}.isdisjoint(loaded)


@pytest.mark.parametrize("editor", ["visual-studio-code", "neovim"])
async def test_it_starts_and_shuts_down_for_a_real_editors_capabilities(editor):
    client = pytest_lsp.make_test_lsp_client()
    await client.start_io(sys.executable, "-m", "deskmate", "serve")
    params = types.InitializeParams(capabilities=pytest_lsp.client_capabilities(editor))
    assert (await client.initialize_session(params)).server_info.name == "deskmate"
    await client.shutdown_session()
    assert client._server.returncode == 0
    await client.stop()


@pytest.mark.parametrize(("encoding", "column"), [("utf-16", 12), ("utf-8", 16)])
async def test_a_turn_streams_and_sees_the_typing(fake, root, write, encoding, column):
    write({"a.py": "saved"})
    fake.script += [call("read_file", {"path": "a.py"}), text("It is port, see a.py:2.")]
    capabilities = {
        "general": {"positionEncodings": [encoding]},
        "window": {"workDoneProgress": True},
    }
    async with serving([root], capabilities) as client:
        uri = (root / "a.py").as_uri()
        client.open(uri, '\x0c\nx = "😀😀"; y = 1\n')
        where = {
            "start": {"line": 1, "character": column},
            "end": {"line": 1, "character": column + 1},
        }
        change = {"textDocument": {"uri": uri, "version": 1}}
        client.notify(
            "textDocument/didChange",
            {**change, "contentChanges": [{"range": where, "text": "port"}]},
        )
        turn = await client.chat("What is port set to?", partialResultToken="p")
    assert '2: x = "😀😀"; port = 1' in fake.prompt
    assert "".join(event["text"] for event in client.events("p", "text")) == turn["answer"]
    assert client.events("p", "step")[-1]["tool"] == turn["steps"][-1]["tool"] == "read_file"
    assert turn["citations"] == [{"path": "a.py", "line": 2, "endLine": 2}]
    assert [s["state"] for s in client.heard("deskmate/status")] == [
        "idle",
        "loading",
        "busy",
        "ready",
    ]
    bar = [p["value"]["kind"] for p in client.heard("$/progress") if p["token"] != "p"]
    assert (bar[0], bar[-1]) == ("begin", "end")


async def test_turns_queue_in_order_and_others_do_not_wait(fake, root, write):
    write({"a.txt": "needle"})
    fake.script += [text("So far", hang=True), text("Second."), text("Third.")]
    async with serving([root]) as client:
        first = client.chat("One?", thread="t", partialResultToken="p")
        first_id = client.last_id
        later = [client.chat(question, thread="t") for question in ("Two?", "Three?")]
        await until(lambda: client.events("p", "text"))
        found = await client.request("deskmate/search", {"query": "needle"})
        assert found["hits"][0]["path"] == "a.txt"
        client.notify("$/cancelRequest", {"id": first_id})
        with pytest.raises(RequestError) as error:
            await first
        assert error.value.code == CANCELLED
        await asyncio.gather(*later)
        stored = await client.request("deskmate/thread", {"thread": "t"})
    assert [turn["answer"] for turn in stored["turns"]] == ["So far", "Second.", "Third."]


async def test_each_folder_has_its_own_threads_and_none_is_fine_too(fake, root, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    fake.script += [text("Fine.")] * 2
    async with serving([]) as client:
        await client.chat("No folder?")
        assert [tool["function"]["name"] for tool in fake.requests[0]["tools"]] == ["calculate"]
        added = [{"uri": folder.as_uri(), "name": ""} for folder in (root, other)]
        event = {"added": added, "removed": []}
        client.notify("workspace/didChangeWorkspaceFolders", {"event": event})
        await client.chat("In the other?", textDocument={"uri": (other / "a.py").as_uri()})
        for folder, titles in [(root, []), (other, ["In the other?"])]:
            listed = await client.request("deskmate/threads", {"workspace": folder.as_uri()})
            assert [thread["title"] for thread in listed["threads"]] == titles


async def test_bad_requests_and_settings_get_a_reply_and_the_server_stays_up(fake, root, folders):
    folders.settings.write_text("temprature = 1")
    fake.script.append(text("Fine."))
    async with serving([root]) as client:
        client.send_bytes(b"{not json")
        for method, params, message in [
            ("deskmate/chat", {}, "`text` is wrong"),
            ("deskmate/chat", [1], "`params` is wrong"),
            (
                "deskmate/chat",
                {"text": "x", "workspace": root.parent.as_uri()},
                "folder that is open",
            ),
            ("deskmate/nothing", {}, "Not Found"),
            ("textDocument/hover", {"position": 1}, "malformed"),
            ("deskmate/chat", {"text": "Hi"}, "Did you mean `temperature`"),
        ]:
            with pytest.raises(RequestError, match=message):
                await client.request(method, params)
        folders.settings.unlink()
        assert (await client.chat("Hi \ud800"))["answer"] == "Fine."


async def test_a_bad_model_file_is_named_with_a_cure_and_the_server_stays_up(
    small_model, root, folders, tmp_path
):
    (tmp_path / "text.gguf").write_text("Not found")
    with small_model.open("rb") as whole:
        (tmp_path / "cut.gguf").write_bytes(whole.read(5_000_000))
    async with serving([root]) as client:
        for name, message in [
            ("gone", "does not exist.*deskmate model list"),
            ("text", "is not a GGUF.*deskmate model list"),
            ("cut", "could not be loaded.*deskmate model pull"),
        ]:
            folders.settings.write_text(f"model = '{tmp_path / name}.gguf'")
            with pytest.raises(RequestError, match=message):
                await client.chat("Hi")
        folders.settings.write_text(f"model = '{small_model}'\nmax_tokens = 16")
        assert (await client.chat("Hi"))["answer"]


async def test_requests_are_answered_while_a_workspace_is_indexed(root, write):
    write({f"m{n}.py": f"def f{n}():\n    pass\n" * 20 for n in range(1500)})
    async with serving([root]) as client:
        await client.request("deskmate/threads", {})
        search = client.request("deskmate/search", {"query": "f1499"})
        for _ in range(5):
            await client.request("deskmate/threads", {})
        assert not search.done()
        assert (await search)["hits"][0]["path"] == "m1499.py"


async def test_tracing_variables_send_nothing(fake, root):
    listener = FakeServer()
    names = ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2")
    env = dict.fromkeys(names, "true") | {"LANGSMITH_ENDPOINT": listener.url}
    listener.get_request = lambda: listener.requests.append("contact") or listener.socket.accept()
    fake.script.append(text("Fine."))
    async with serving([root], env=env | {"LANGCHAIN_ENDPOINT": listener.url}) as client:
        await client.chat("Hi")
    listener.stop()
    assert listener.requests == []


async def test_the_real_model_answers_with_a_citation_and_reuses_its_cache(
    with_small_model, root, write
):
    write({"server.py": "LISTEN_PORT = 8123\n"})
    async with serving([root]) as client:
        turn = await client.chat("What is the value of LISTEN_PORT?")
        again = await client.chat("Thanks!", thread=turn["thread"])
    assert "8123" in turn["answer"]
    assert turn["citations"] == [{"path": "server.py", "line": 1, "endLine": 1}]
    assert again["usage"]["cachedTokens"] >= turn["usage"]["promptTokens"]
    assert client.heard("deskmate/status")[-1]["device"].startswith(("CPU", "GPU"))


async def test_when_the_editor_dies_mid_turn_no_process_stays(with_small_model, root, folders):
    async with serving([root], env={"DESKMATE_IDLE_SECONDS": "1"}) as client:
        reply = client.chat("word " * 4000, partialResultToken="p")
        await until(lambda: any(e["message"] == "Reading" for e in client.events("p", "progress")))
        engine = json.loads(next(folders.engines.glob("*.json")).read_text())["pid"]
        reply.cancel()
    await until(
        lambda: not psutil.pid_exists(engine) or psutil.Process(engine).status() == "zombie"
    )


async def test_a_picked_model_is_stored_and_answers_the_next_turn(fake, root, folders):
    folders.settings.write_text("# mine\nseed = 1\n")
    fake.pages["/v1/models"] = {"data": [{"id": "a"}, {"id": "b"}]}
    fake.script.append(text("Fine."))
    async with serving([root]) as client:
        await client.request("deskmate/selectModel", {"name": "b"})
        listed = (await client.request("deskmate/models"))["models"]
        await client.chat("Hi")
    assert [(model["name"], model["current"]) for model in listed] == [("a", False), ("b", True)]
    assert fake.requests[0]["model"] == "b"
    assert folders.settings.read_text() == '# mine\nseed = 1\nmodel = "b"\n'
