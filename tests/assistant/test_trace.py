import pytest

from benchmarks.traces import last_calls
from deskmate.errors import DeskmateError
from tests.support.turns import calls, says


async def test_it_shows_the_route_prompts_steps_and_tokens(agent, write):
    write({"a.py": "LISTEN_PORT = 8123  # ````"})
    script = calls("grep", pattern="8123"), says("It is 8123.")
    usage = (await agent.ask("What is LISTEN_PORT?", *script, thread="t")).usage
    agent.restart()
    trace = (await agent.ask("/trace")).answer
    assert [line for line in trace.split("\n") if line.startswith("###")] == [
        "### 1. `search`, by the server",
        "### 2. Model call",
        "### 3. `grep`, called by the model",
        "### 4. Model call",
        "### 5. Model call",
    ]
    assert trace.count("done after") == 5
    assert trace.startswith("Route: the loop.")
    assert "a.py:1: LISTEN_PORT" in trace

    async def chat(text):
        return {"answer": trace}

    found = await last_calls(type("Client", (), {"chat": staticmethod(chat)}))
    assert sum(call.prompt for call in found) == usage.prompt_tokens
    assert all("LISTEN_PORT = 8123  # ````" in call.text for call in found[:2])


async def test_each_thread_has_its_own_and_a_failed_turn_has_one(bench):
    await bench.ask("Hello", says("Hi."), thread="a")
    with pytest.raises(DeskmateError):
        await bench.ask("Thanks", DeskmateError("No memory."), thread="b")
    assert "Hello" in (await bench.ask("/trace", thread="a")).answer
    assert (
        "ended as `failed`.\n\n```text\nNo memory."
        in (await bench.ask("/trace", thread="b")).answer
    )
