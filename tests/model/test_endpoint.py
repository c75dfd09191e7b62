import asyncio
import json
import socket
import subprocess
import urllib.request

import pytest

from deskmate.errors import DeskmateError
from tests.support.fake_server import FakeServer, call, status, text
from tests.support.turns import Heard
from tests.support.waiting import until

KEY = "sk-hunter2"


async def test_tools_run_here_and_no_local_model_is_touched(fake, ask, folders, statuses):
    fake.script += [call("read_file", {"path": "port.py"}), text("It is 8123.")]
    turn = await ask()
    *_, asked, result = fake.requests[-1]["messages"]
    assert result["content"] == "1: LISTEN_PORT = 8123"
    assert result["tool_call_id"] == asked["tool_calls"][0]["id"]
    assert (turn.citations[0].path, turn.usage.prompt_tokens) == ("port.py", 60)
    assert statuses[-1].device == f"code is sent to 127.0.0.1:{fake.server_port}"
    assert not folders.models.exists()
    assert not folders.engines.exists()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ([status(401, f"bad key {KEY}")], r"HTTP 401\). Check DESKMATE_API_KEY"),
        ([status(429, "slow down")] * 3, "HTTP 429: slow down"),
        ([status(500, f"broke on {KEY}")] * 3, r"HTTP 500: broke on \[key\]"),
        ([status(307)], "HTTP 307"),
        ([text("It is", finish=None)], "cut its reply off"),
        ([text("It is", finish="abort")], "cut its reply off"),
        ([text("", finish="length")] * 2, "used up `max_tokens`"),
        ([text("")] * 3, "empty reply"),
        ([text("It is", hang=True)], "silent for 0.5 s"),
    ],
)
async def test_a_fault_names_its_cause_and_the_next_turn_works(
    fake, ask, statuses, monkeypatch, caplog, script, message
):
    monkeypatch.setenv("DESKMATE_API_KEY", KEY)
    monkeypatch.setenv("DESKMATE_ENDPOINT_TIMEOUT", "0.5" if script[0].get("hang") else "60")
    fake.script += [*script, text("Fine.")]
    with pytest.raises(DeskmateError, match=message) as failure:
        await ask()
    monkeypatch.delenv("DESKMATE_ENDPOINT_TIMEOUT")
    assert (await ask()).answer == "Fine."
    assert fake.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in f"{failure.value} {statuses} {caplog.text}"


async def test_a_refused_connection_is_named_and_the_next_turn_works(fake, ask):
    fake.stop()
    with pytest.raises(DeskmateError, match="refused the connection"):
        await ask()
    again = FakeServer(fake.server_port)
    again.script += [status(503), text("Fine.")]
    assert (await ask()).answer == "Fine."
    again.stop()


async def test_text_may_come_in_parts_and_halves(fake, ask):
    pieces = [[{"type": "text", "text": "Hi "}], "\ud83d", "\ude00"]
    fake.script += [
        status(400, "context length"),
        {**text(""), "deltas": [{"content": p} for p in pieces]},
    ]
    assert (await ask()).answer == "Hi 😀"


async def test_a_cancel_hangs_up(fake, ask):
    fake.script.append(text("So far", hang=True))
    heard = Heard()
    task = asyncio.create_task(ask(heard=heard))
    await until(lambda: heard.of("text"))
    task.cancel()
    await until(fake.hung_up.is_set)


@pytest.mark.parametrize(
    "bad",
    [text('<tool_call>{"name": "grep", "arguments": {'), call("read_file", '{"path": "port')],
)
async def test_a_bad_call_is_retried_once_and_then_reported(fake, ask, bad):
    fake.script += [bad, call("read_file", {"path": "port.py"}), text("8123.")]
    assert (await ask()).ending == "answered"
    fake.script += [bad, bad, text("I cannot tell.")]
    heard = Heard()
    turn = await ask(heard=heard)
    assert (turn.ending, "".join(heard.of("text"))) == ("broken_call", "I cannot tell.")
    assert "could not be read" in turn.notices[-1]
    assert "tools" not in fake.requests[-1]


async def test_a_too_long_prompt_is_trimmed_and_sent_again(fake, ask):
    fake.script += [
        text(" ".join(map(str, range(900)))),
        status(400, "maximum context length is 999"),
        text("OK."),
    ]
    await ask()
    turn = await ask()
    assert (turn.answer, len(fake.requests[-1]["messages"])) == ("OK.", 2)
    assert any("did not fit" in notice for notice in turn.notices)


async def test_a_silently_cut_prompt_is_noticed(fake, ask):
    fake.script += [text("OK.", read=2050), text("OK.")]
    assert "has cut the prompt" in (await ask("word " * 3000)).notices[0]
    await ask()
    assert "word" not in fake.prompt


async def test_a_server_without_tools_still_answers(fake, ask):
    fake.script += [status(400, "smollm does not support tools"), text("8123."), text("Yes.")]
    turn = await ask("What is LISTEN_PORT?")
    assert (turn.answer, "takes no tools" in turn.notices[0]) == ("8123.", True)
    assert (await ask()).notices == []


@pytest.mark.parametrize(
    ("card", "pages", "setting", "window"),
    [
        ({"max_model_len": 32768}, {}, "", 32768),
        ({"max_model_len": 32768}, {}, "window = 9000", 9000),
        ({"owned_by": "llamacpp"}, {"/props": {"default_generation_settings": {"n_ctx": 2048}}},
         "window = 9000", 2048),
        ({}, {"/api/ps": {"models": [{"name": "m", "context_length": 16384}]}}, "", 16384),
        ({}, {"/api/ps": {"models": []}}, "", 4096),
        ({}, {}, "window = 9000", 9000),
        ({"owned_by": "llamacpp", "status": {"value": "unloaded"}},
         {"/props": {"default_generation_settings": {"n_ctx": 0}},
          "/props?model=m": {"default_generation_settings": {"n_ctx": 12288}}}, "", 12288),
        ({}, {"/api/v0/models": {"data": [
            {"id": "e", "type": "embeddings", "state": "loaded"},
            {"id": "m", "type": "llm", "state": "loaded", "loaded_context_length": 20000}]}},
         "", 20000),
        ({}, {"/api/v1/models": {"models": [{"key": "m", "max_context_length": 131072,
            "loaded_instances": [{"id": "m", "config": {"context_length": 24000}}]}]}}, "", 24000),
    ],
)  # fmt: skip
async def test_the_window_is_learnt(fake, opened, folders, card, pages, setting, window):
    fake.pages = {"/v1/models": {"data": [{"id": "m", **card}]}, **pages}
    folders.settings.write_text(setting)
    assert (await opened()).window == window


async def test_ollama_is_made_to_load_the_model_so_that_it_tells_the_window(fake, opened):
    def running():
        return {"models": [{"name": "m", "context_length": 16384} for _ in fake.posted]}

    fake.pages = {"/v1/models": {"data": [{"id": "m"}]}, "/api/ps": running}
    assert (await opened()).window == 16384
    assert fake.posted[:1] == [("/api/generate", {"model": "m"})]


async def test_a_refused_max_tokens_gives_way_for_good(fake, ask):
    refusal = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    fake.script += [status(400, refusal), text("One."), text("Two.")]
    assert [(await ask()).answer, (await ask()).answer] == ["One.", "Two."]
    limits = [[name for name in request if "tokens" in name] for request in fake.requests]
    assert limits == [["max_tokens"], ["max_completion_tokens"], ["max_completion_tokens"]]


async def test_the_user_never_speaks_straight_after_a_result(fake, ask, monkeypatch):
    """Mistral's templates refuse that, and a second system message."""
    monkeypatch.setenv("DESKMATE_MAX_STEPS", "1")
    fake.script += [call("read_file", {"path": "port.py"}), text("8123.")]
    assert (await ask()).ending == "out_of_steps"
    roles = [message["role"] for message in fake.requests[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]


async def test_one_of_several_models_must_be_named(fake, opened, folders):
    fake.pages = {"/v1/models": {"data": [{"id": "a:latest"}, {"id": "b:7b"}]}}
    with pytest.raises(DeskmateError, match="one of: a:latest, b:7b"):
        await opened()
    folders.settings.write_text('model = "a"')
    assert (await opened()).model == "a:latest"


async def test_a_local_server_is_not_reached_through_a_proxy(fake, ask, monkeypatch):
    proxy = FakeServer()
    monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
    monkeypatch.setenv("NO_PROXY", "")
    fake.script.append(text("Fine."))
    assert (await ask()).answer == "Fine."
    proxy.stop()


@pytest.mark.slow
async def test_a_real_llama_server(program, small_model, ask, opened, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = ["-m", small_model, "--port", str(port), "-c", "2048", "-np", "1", "--api-key", KEY]
    server = subprocess.Popen([program("llama-server"), *options], stderr=subprocess.DEVNULL)

    def is_up():
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health").status == 200
        except OSError:
            return False

    try:
        await until(is_up)
        monkeypatch.setenv("DESKMATE_ENDPOINT", f"http://127.0.0.1:{port}/v1")
        monkeypatch.setenv("DESKMATE_MAX_TOKENS", "24")
        with pytest.raises(DeskmateError, match="HTTP 401"):
            await ask()
        monkeypatch.setenv("DESKMATE_API_KEY", KEY)
        model = await opened()
        assert model.window == 2048
        with pytest.raises(DeskmateError, match="too long"):
            await model.ainvoke("word " * 3000)
        turn = await ask("In general, what is the capital of France?")
        assert "Paris" in turn.answer
        assert turn.usage.prompt_tokens > 0
    finally:
        server.kill()
        server.wait()


def whole(message, finish):
    reply = {"choices": [{"message": message, "finish_reason": finish}]}
    return {"bytes": json.dumps(reply, indent=1).encode()}


async def test_a_server_may_ignore_stream(fake, ask):
    function = {"name": "read_file", "arguments": '{"path": "port.py"}'}
    calling = {"content": None, "tool_calls": [{"id": "c", "function": function}]}
    fake.script += [whole(calling, "tool_calls"), whole({"content": "It is 8123."}, None)]
    turn = await ask()
    assert (turn.steps[-1].result, turn.answer) == ("1: LISTEN_PORT = 8123", "It is 8123.")


async def test_odd_streams(fake, ask):
    event = 'data: {"choices": [{"delta": {"content": "é\u2028b"}, "finish_reason": "stop"}]}'
    fake.script.append({"bytes": f": hi\r\ndata: null\r\n\r\n{event}".encode()})
    assert (await ask()).answer == "é\u2028b"
    fake.script.append({"bytes": event.encode().partition(b"\xa9")[0]})
    with pytest.raises(DeskmateError, match="cut its reply off midway"):
        await ask()
