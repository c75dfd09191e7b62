"""How long code actions take to list, idle and during generation: python -m benchmarks.menus"""

import asyncio
import random
import statistics
import time

from benchmarks.client import Client, serving
from benchmarks.sources import source_release

FILE = "httpx/_client.py"
REQUESTS = 1000


async def measure(client: Client, uri: str, lines: int) -> str:
    """Each listing follows a keystroke, as in an editor."""
    chance, times = random.Random(0), []
    for version in range(REQUESTS):
        at = {"line": chance.randrange(lines), "character": 0}
        where = {"start": at, "end": at}
        typed = [{"range": where, "text": " " * (version % 50 == 0)}]
        document = {"uri": uri, "version": version + 1}
        started = time.perf_counter()
        client.notify("textDocument/didChange", {"textDocument": document, "contentChanges": typed})
        context = {"diagnostics": [], "triggerKind": 2}
        params = {"textDocument": {"uri": uri}, "range": where, "context": context}
        await client.request("textDocument/codeAction", params)
        times.append((time.perf_counter() - started) * 1000)
        await asyncio.sleep(0.01)
    p99 = statistics.quantiles(times, n=100)[98]
    return f"median {statistics.median(times):.1f} ms, p99 {p99:.1f} ms"


async def main() -> None:
    root = source_release("httpx==0.27.2")
    uri, text = (root / FILE).as_uri(), (root / FILE).read_text("utf-8")
    async with serving([root]) as client:
        client.open(uri, text)
        print("Idle:", await measure(client, uri, text.count("\n")))
        turn = client.chat("Write a story of 1,000 words.", partialResultToken="story")
        while not client.events("story", "text") and not turn.done():
            await asyncio.sleep(0.1)
        print("Generating:", await measure(client, uri, text.count("\n")))
        if turn.done():
            print("The model finished early, so part of that was idle.")
        turn.cancel()


if __name__ == "__main__":
    asyncio.run(main())
