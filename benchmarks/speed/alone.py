"""The rows that need no llama-server."""

import asyncio
import itertools
import json
import sys
import time
from pathlib import Path

import psutil

from benchmarks.client import Client, serving
from benchmarks.speed.bench import Asked, Bench
from benchmarks.traces import last_calls

_EMPTY_SERVER = "from pygls.lsp.server import LanguageServer; LanguageServer('', '').start_io()"
_TURNS = 20


async def following_up(bench: Bench) -> None:
    rows = (Path(__file__).parents[1] / "data/questions-tuning.jsonl").read_text("utf-8")
    cases = [case for case in map(json.loads, rows.splitlines()) if "click" in case["package"]]
    questions = itertools.cycle(case["question"] for case in cases if case["kind"] != "not-there")
    held, compactions, functions = 0, 0, bench.functions()

    async def turn(client: Client, work: str) -> None:
        nonlocal held, compactions
        answered = await client.chat(next(questions), thread="long")
        notices = answered["notices"]
        if calls := await last_calls(client, thread="long"):
            again = max(held - calls[0].cached, 0)
            if again > 32 and any("prompt" in notice for notice in notices):
                compactions += 1
            elif held:
                bench.note(f"Tokens evaluated again {work}", ours=again)
            held = calls[-1].prompt + calls[-1].output

    for _ in range(_TURNS // 5):
        async with serving([bench.root]) as client:
            await turn(client, "after a restart")
            await client.chat("/docstring", **next(functions).place)
            await turn(client, "after an inline request")
            for _ in range(3):
                await turn(client, "in a follow-up")
            await asyncio.sleep(2.5)
            _engine(bench).kill()
    bench.note(f"Turns of {_TURNS} that pay for compaction", ours=compactions)


async def cancelling(bench: Bench) -> None:
    async with serving([bench.root]) as client:
        for function in itertools.islice(bench.functions(), 5):
            story = Asked(client, "Write a story of 500 words.")
            await story.first_text()
            await asyncio.sleep(0.5)
            bench.note("Cancel while generating, ms", ours=await _cancel(bench, story))
            reading = Asked(client, "/simplify", **function.place)
            await asyncio.sleep(2)
            bench.note("Cancel while evaluating, ms", ours=await _cancel(bench, reading))


async def _cancel(bench: Bench, asked: Asked) -> float:
    started = time.perf_counter()
    await asked.cancel()
    await bench.until_free()
    return 1000 * (time.perf_counter() - started)


async def second_window(bench: Bench) -> None:
    def megabytes(*clients: Client) -> float:
        stem = str(bench.engine.address.stem)
        engines = [p for p in psutil.process_iter(["cmdline"]) if stem in (p.info["cmdline"] or ())]
        servers = [psutil.Process(client.process.pid) for client in clients]
        return sum(process.memory_info().rss for process in engines + servers) / 1e6

    async with serving([bench.root]) as first:
        await first.chat("Where is `get_app_dir` defined?")
        for _ in range(bench.runs):
            before = megabytes(first)
            async with serving([bench.root]) as second:
                await second.chat("Where is `get_app_dir` defined?")
                bench.note("A second window, MB more", ours=megabytes(first, second) - before)


async def starting(bench: Bench) -> None:
    async def milliseconds(*arguments: str) -> float:
        started, pipe = time.perf_counter(), asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            sys.executable, *arguments, stdin=pipe, stdout=pipe
        )
        client = Client(process)
        reader = asyncio.create_task(client.read_forever())
        await client.request("initialize", {"processId": None, "capabilities": {}})
        seconds = time.perf_counter() - started
        process.kill()
        await asyncio.gather(process.wait(), reader)
        return 1000 * seconds

    for _ in range(11):
        bench.note(
            "Start to `initialize`, against an empty pygls server, ms",
            ours=await milliseconds("-m", "deskmate", "serve", "--stdio"),
            theirs=await milliseconds("-c", _EMPTY_SERVER),
        )


def _engine(bench: Bench) -> psutil.Process:
    return psutil.Process(json.loads(bench.engine.address.card.read_text())["pid"])
