"""The rows that time a whole turn, as a user waits for it."""

import asyncio
import contextlib
import itertools
import json
import subprocess
import sys
import time
from pathlib import Path

from langchain_core.messages import HumanMessage

from benchmarks.bare import open_model
from benchmarks.client import Client, serving
from benchmarks.speed.against_peer import NGRAM, PLAIN
from benchmarks.speed.bench import Asked, Bench
from benchmarks.speed.peer import peer
from benchmarks.traces import last_calls
from deskmate.engine.messages import Generate, Sampling, Text
from deskmate.engine.processor import cores
from deskmate.model.local import LocalChatModel

_KEY_SECONDS, _PREPARE_SECONDS, _BEFORE_ENTER = 0.2, 0.5, 0.5
_ARGUMENTS = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in ("old", "new")},
    "required": ["old", "new"],
}
_ABOUT = "Replace old text, quoted exactly and without line numbers."
_FUNCTION = {"name": "propose_edit", "description": _ABOUT, "parameters": _ARGUMENTS}
_EDIT = {"type": "function", "function": _FUNCTION}


def _questions() -> list[str]:
    rows = (Path(__file__).parents[1] / "data/questions-tuning.jsonl").read_text("utf-8")
    cases = map(json.loads, rows.splitlines())
    return [c["question"] for c in cases if "click" in c["package"] and c["kind"] == "one-file"]


async def asking(bench: Bench) -> None:
    """Only the instructions are cached, on both sides. The peer writes as many tokens."""
    async with (
        serving([bench.root]) as client,
        peer(bench.program, bench.model, PLAIN) as plain,
        peer(bench.program, bench.model, "--flash-attn on") as flash,
    ):
        await client.chat("Hello")
        for other in (plain, flash):
            await other.complete((await last_calls(client))[0].text, 1)
        questions = _questions()
        for question, typed in zip(questions[: bench.runs], questions[bench.runs :], strict=False):
            for work, text in (("unprepared", question), ("typed at 200 ms a key", typed)):
                if text is typed:
                    await _type(client, text)
                started = time.perf_counter()
                await client.chat(text)
                ours, call = time.perf_counter() - started, (await last_calls(client))[-1]
                await asyncio.sleep(1.5)  # the engine saves its state meanwhile
                prompt = await _unprepared_prompt(client, text) if text is typed else call.text
                theirs = [
                    await p.complete(prompt, call.output, ignore_eos=True) for p in (plain, flash)
                ]
                print(call.prompt - call.cached, "tokens read;", theirs)
                bench.note(
                    f"A whole question, {work}, s", ours=ours, theirs=min(t.total for t in theirs)
                )


async def _type(client: Client, text: str) -> None:
    """As the editor plugins tell of it."""
    for tick in itertools.count(1):
        await asyncio.sleep(_PREPARE_SECONDS)
        count = int(tick * _PREPARE_SECONDS / _KEY_SECONDS)
        client.notify("deskmate/prepare", {"text": text[:count]})
        if count >= len(text):
            return await asyncio.sleep(_BEFORE_ENTER)
    return None


async def _unprepared_prompt(client: Client, text: str) -> str:
    """What was found while typing makes a prompt longer, which the peer must not pay for."""
    asked = Asked(client, text)
    await asked.first_text()
    await asked.cancel()
    return (await last_calls(client))[-1].text


async def crowded(bench: Bench) -> None:
    async with serving([bench.root]) as client:
        await client.chat("Hello", thread="t")
        [greeting] = await last_calls(client, thread="t")
        await client.chat("What is 12 * 12?", thread="t")
        again = greeting.prompt - (await last_calls(client, thread="t"))[0].cached
        bench.note("Tokens evaluated again after a greeting", ours=max(again, 0))
        for run in range(bench.runs):
            seconds = [await _first_text(client, run, programs) for programs in (0, cores())]
            bench.note(
                "First token with every core in use, times as slow", ours=seconds[1] / seconds[0]
            )


async def _first_text(client: Client, run: int, programs: int) -> float:
    with contextlib.ExitStack() as stack:
        for _ in range(programs):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)
        asked = Asked(client, f"What is {run + 1}{programs}{' + 17' * 20}?")
        seconds = await asked.first_text()
        await asked.cancel()
    return seconds


async def agent_editing(bench: Bench) -> None:
    """The lines are shown as `read_file` gives them. Both replies are begun, with no grammar."""
    model = await open_model()
    assert isinstance(model, LocalChatModel)
    calls = model.template.format.calls
    async with peer(bench.program, bench.model, NGRAM.format(3, 15)) as other:
        for function in itertools.islice(bench.functions(), bench.runs):
            last = function.node.end_lineno or 0
            lines = function.file.read_text("utf-8").split("\n")[last - 12 : last]
            shown = "\n".join(f"{n}: {line}" for n, line in enumerate(lines, last - 11))
            request = HumanMessage(
                f"{shown}\n\nPut `# Checked.` above these lines. Quote them all."
            )
            whole = calls.spell("propose_edit", {"old": "\n".join([*lines[:3], "@@"])})
            prompt = model.template.render([request], [_EDIT]) + whole.partition("@@")[0]
            source = calls.arguments.spell({"old": "\n".join(lines)})
            asked = Generate(prompt, Sampling(150), drafts=True, sources=(source,))
            first, said = 0.0, ""
            async for event in bench.engine.stream(asked):
                if isinstance(event, Text):
                    first, said = first or time.perf_counter(), said + event.text
            ours = (event.output_tokens - 1) / (time.perf_counter() - first)
            await asyncio.sleep(1)
            theirs = await other.complete(prompt, 150)
            print(ascii(said), theirs)
            speed = (theirs.output - 1) / (theirs.total - theirs.first)
            bench.note(
                "An agent's edit, against n-gram drafting, tokens/s", ours=ours, theirs=speed
            )
