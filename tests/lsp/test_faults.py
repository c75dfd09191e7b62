"""Whatever breaks, every request gets a reply, and no answered turn is lost."""

import asyncio
import contextlib
import json
import random

import psutil
import pytest

from benchmarks.client import RequestError, serving
from deskmate.assistant.threads.history import History
from deskmate.lsp.framing import MAX_MESSAGE_BYTES
from tests.support.fake_server import text
from tests.support.waiting import until

pytestmark = pytest.mark.slow
GENERAL = "What is a monad?"


@pytest.mark.parametrize("kills", [6, pytest.param(50, marks=pytest.mark.long)])
async def test_kills_lose_no_answered_turn(fake, root, folders, kills):
    """Two servers at a time write to one thread."""
    chance, answered = random.Random(0), []
    fake.script += [text("An answer.")] * 5000

    async def converse(client, life):
        with contextlib.suppress(asyncio.IncompleteReadError):
            for number in range(100):
                await client.chat(question := f"{GENERAL} {life} {number}", thread="t")
                answered.append(question)

    async def live_and_die(lives):
        for life in lives:
            async with serving([root]) as client:
                talking = asyncio.create_task(converse(client, life))
                await until(lambda: f"{GENERAL} {life} 0" in answered or talking.done())  # noqa: B023
                await asyncio.sleep(chance.random() / 5)
                client.process.kill()
                await talking

    await asyncio.gather(live_and_die(range(0, kills, 2)), live_and_die(range(1, kills, 2)))
    assert len(answered) >= kills
    assert set(answered) <= {turn.question for turn in History(folders, root).read("t")}


async def test_an_engine_killed_at_any_stage_is_replaced(with_small_model, root, folders, write):
    write({"a.py": "".join(f"value_{n} = {n}\n" for n in range(90))})
    stages = {
        "loading": lambda: True,
        "evaluating": lambda: client.events("evaluating", "progress")[-1]["message"] == "Reading",
        "generating": lambda: client.events("generating", "text"),
    }
    async with serving([root], env={"DESKMATE_MAX_TOKENS": "400"}) as client:
        for stage, is_reached in stages.items():
            question = "/explain a.py" if stage == "evaluating" else "/plan a story of 300 words"
            turn = client.chat(question, thread=stage, partialResultToken=stage)
            [card] = await until(lambda: list(folders.engines.glob("*.json")))
            await until(lambda: client.events(stage, "progress"))  # noqa: B023
            await until(is_reached)
            psutil.Process(json.loads(card.read_text())["pid"]).kill()
            try:
                await turn
                assert stage == "loading"  # before it had taken the request, so another did
            except RequestError as error:
                assert "killed" in str(error)
            assert (await client.chat("Hello", thread="after"))["answer"]
    assert len(History(folders, root).read("after")) == 3


async def test_each_damaged_file_costs_at_most_a_message(with_small_model, root, folders, write):
    write({"port.py": "LISTEN_PORT = 8123\n"})
    async with serving([root]) as client:
        await client.chat("What is LISTEN_PORT?", thread="t")
        await until(lambda: list(folders.engines.rglob("*.npz")))
        [card] = folders.engines.glob("*.json")
        psutil.Process(json.loads(card.read_text())["pid"]).kill()
    stored = [file for file in folders.data.rglob("*") if file.is_file()]
    assert {".sqlite", ".state", ".npz", ".json"} <= {file.suffix for file in stored}
    for file in stored:
        file.write_bytes(b"\xffjunk" * 999)
    async with serving([root]) as client:
        turn = await client.chat("What is LISTEN_PORT?", thread="t")
    assert "set aside" in turn["notices"][0]
    assert turn["steps"][0]["tool"] == "search"
    assert len(History(folders, root).read("t")) == 1


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b'{"id": 1, "method"', -32700),
        (b"\xff\xfe\xfd", -32700),
        (b"[" * 100_000, -32700),
        (b"[1]", -32600),
        (b'{"jsonrpc": "2.0", "id": {}, "method": "shutdown"}', -32600),
        (b'{"jsonrpc": "2.0", "id": 99, "method": 1}', -32600),
        (b'{"jsonrpc": "1.0", "id": 99, "method": "shutdown"}', -32600),
        (b'{"jsonrpc": "2.0", "id": 99, "method": "deskmate/nothing"}', -32601),
        (b'{"jsonrpc": "2.0", "id": 99, "method": "deskmate/chat", "params": [1]}', -32602),
    ],
    ids=lambda value: repr(value)[:60],
)
async def test_a_malformed_message_gets_an_error(root, body, code):
    async with serving([root]) as client:
        client.send_bytes(body)
        [error] = await until(lambda: [m["error"] for m in client.received if "error" in m], 20)
        assert error["code"] == code
        assert await client.request("shutdown") is None


async def test_a_message_or_question_past_its_limit_is_refused_by_its_id(fake, root):
    fake.script.append(text("A box."))
    async with serving([root]) as client:
        for size, limit in (MAX_MESSAGE_BYTES, "128 MB"), (1_000_001, "1,000,000 characters"):
            with pytest.raises(RequestError, match=limit):
                await client.chat("x" * size)
        assert (await client.chat(GENERAL))["answer"] == "A box."
