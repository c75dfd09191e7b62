"""The rows in which llama-server gets the very prompt that Deskmate's engine got."""

import asyncio
import contextlib
import itertools
import time

from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool

from benchmarks.bare import open_model
from benchmarks.client import Client, serving
from benchmarks.speed.bench import Asked, Bench, Function
from benchmarks.speed.peer import Peer, peer
from benchmarks.traces import last_calls
from deskmate.engine.messages import Finished, Generate, Sampling, Text

PLAIN = "--flash-attn off"
NGRAM = (
    PLAIN + " --spec-type ngram-simple --spec-ngram-simple-size-n {} --spec-ngram-simple-size-m {}"
)
LEADS = (2, 5, 15, 30)
REQUESTS = (
    "Read the file src/click/parser.py.",
    "Search for where the progress bar is drawn.",
    "Find the lines that match get_terminal_size.",
    "List the files in docs.",
    "Read lines 10 to 40 of README.rst.",
)


async def explaining(bench: Bench) -> None:
    async with (
        serving([bench.root], env={"DESKMATE_MAX_TOKENS": "100"}) as client,
        peer(bench.program, bench.model, PLAIN) as plain,
        peer(bench.program, bench.model, "--flash-attn on") as flash,
    ):
        for function in itertools.islice(bench.functions(), bench.runs):
            prepared = {lead: await _prepared(client, plain, function, lead) for lead in LEADS}
            await _start_afresh(client, flash, function)
            asked = Asked(client, "/explain", **function.place)
            first = await asked.first_text()
            await asked.turn
            rest = time.perf_counter() - asked.started - first
            [call] = await last_calls(client)
            await asyncio.sleep(2)  # the engine saves its state meanwhile
            theirs = [
                await p.complete(call.text, call.output, ignore_eos=True) for p in (plain, flash)
            ]
            for setting, other in zip(("off", "on"), theirs, strict=True):
                bench.note(
                    f"Prompt evaluation, the peer's flash attention {setting}, tokens/s",
                    ours=(call.prompt - call.cached) / first,
                    theirs=other.evaluated / other.first,
                )
                bench.note(
                    f"Plain generation, the peer's flash attention {setting}, tokens/s",
                    ours=(call.output - 1) / rest,
                    theirs=(other.output - 1) / (other.total - other.first),
                )
            cold = min(each.first for each in theirs)
            for lead, seconds in prepared.items():
                bench.note(f"First token with {lead} s of lead, s", ours=seconds, theirs=cold)
                share = 100 * (cold - seconds) / min(lead, cold)
                bench.note(f"Share of {lead} s of lead gained, %", ours=share)


async def _start_afresh(client: Client, other: Peer, function: Function) -> None:
    """Leaves only the instructions cached, on both sides."""
    line = {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 2}}
    asked = Asked(client, "/explain", **function.place | {"range": line})
    await asked.first_text()
    await asked.cancel()
    await other.complete((await last_calls(client))[0].text, 1)


async def _prepared(client: Client, other: Peer, function: Function, lead: float) -> float:
    await _start_afresh(client, other, function)
    client.notify("deskmate/prepare", {"text": "/explain", **function.place})
    await asyncio.sleep(lead)
    asked = Asked(client, "/explain", **function.place)
    seconds = await asked.first_text()
    await asked.cancel()
    return seconds


async def editing(bench: Bench) -> None:
    async with contextlib.AsyncExitStack() as stack:
        client = await stack.enter_async_context(serving([bench.root]))
        peers = [
            await stack.enter_async_context(peer(bench.program, bench.model, NGRAM.format(*sizes)))
            for sizes in ((3, 15), (4, 31))
        ]
        for function in itertools.islice(bench.functions(), bench.runs):
            name = function.variables[0]
            await client.chat(f"/edit rename the variable {name} to new_{name}", **function.place)
            call = (await last_calls(client))[0]
            plain = await _undrafted(bench, call.text)
            await asyncio.sleep(2)
            # The prompt ends in a newline, which our engine heals and the peer would trip over.
            theirs = [await p.complete(call.text.rstrip(), 1000, stop=["\n```"]) for p in peers]
            speeds = [(each.output - 1) / (each.total - each.first) for each in theirs]
            print(f"{call.output} tokens; the peer's:", [each.output for each in theirs], speeds)
            ours = (call.output - 1) / call.seconds_generating
            bench.note("An edit, against n-gram drafting, tokens/s", ours=ours, theirs=max(speeds))
            bench.note("An edit, against our plain decoding, tokens/s", ours=ours, theirs=plain)


async def _undrafted(bench: Bench, prompt: str) -> float:
    first = 0.0
    async for event in bench.engine.stream(Generate(prompt, Sampling(1000), ("\n```",), heal=True)):
        if isinstance(event, Text):
            first = first or time.perf_counter()
    assert isinstance(event, Finished)
    return (event.output_tokens - 1) / (time.perf_counter() - first)


async def calling(bench: Bench) -> None:
    """Through the chat model, as a client cannot tell when a call began. Prompts are cached."""

    @tool
    def search(query: str) -> None:
        """Find code and docs by keywords."""

    @tool
    def read_file(path: str, start: int = 0, end: int = 0) -> None:
        """Read a file or some lines."""

    @tool
    def grep(pattern: str, glob: str = "") -> None:
        """Find lines by regex."""

    tools = [search, read_file, grep]
    calls = [
        {
            "type": "object",
            "properties": {"name": {"const": each["name"]}, "arguments": each["parameters"]},
            "required": ["name", "arguments"],
        }
        for each in (convert_to_openai_tool(offered)["function"] for offered in tools)
    ]
    schema = {"type": "array", "items": {"oneOf": calls}, "minItems": 1, "maxItems": 1}
    model = (await open_model()).bind_tools(tools, tool_choice="any")
    async with peer(bench.program, bench.model, PLAIN) as plain:
        for request in REQUESTS:
            prompt = (await model.ainvoke([HumanMessage(request)])).response_metadata["prompt"]
            await plain.complete(prompt, 1)
            started = time.perf_counter()
            reply = await model.ainvoke([HumanMessage(request)])
            ours = time.perf_counter() - started
            theirs = await plain.complete(prompt, 200, json_schema=schema)
            print(reply.tool_calls[0]["args"], reply.usage_metadata, theirs)
            bench.note("Generating a tool call, s", ours=ours, theirs=theirs.total)
