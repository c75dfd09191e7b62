"""Four clients that ask, cancel and type at once: python -m benchmarks.load [--real]

2,000 requests on the tests' scripted endpoint, or with --real 200 on the model in use.
"""

import asyncio
import contextlib
import importlib
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from typing import Any

import psutil

from benchmarks.client import Client, RequestError, serving
from benchmarks.sources import source_release
from deskmate.folders import Folders

CLIENTS, AT_ONCE, HANG_SECONDS = 4, 5, 300
FILE = "src/click/_textwrap.py"
TEXTS = (
    "What does `TextWrapper` do?",
    "Hello",
    "/explain",
    "/edit add a comment",
    "/remember the port is 8123",
    "/trace",
)


def send(client: Client, chance: random.Random, uri: str, version: int) -> asyncio.Future[Any]:
    """A keystroke, and one request."""
    at = {"line": chance.randrange(8, 20), "character": 0}
    place = {"textDocument": {"uri": uri}, "range": {"start": at, "end": at}}
    typed = [{"range": place["range"], "text": "\n" * (version % 50 == 0)}]
    document = {"uri": uri, "version": version}
    client.notify("textDocument/didChange", {"textDocument": document, "contentChanges": typed})
    turn = {"text": chance.choice(TEXTS), "thread": chance.choice("abc"), **place}
    if chance.random() < 0.2:
        client.notify("deskmate/prepare", turn)
    method, params = chance.choice(
        [
            *[("deskmate/chat", turn)] * 4,
            ("deskmate/search", {"query": chance.choice(["wrap text", "option prompt", '"*'])}),
            ("deskmate/complete", {"text": "@Te"}),
            ("deskmate/threads", {}),
            ("textDocument/codeAction", {**place, "context": {"diagnostics": []}}),
        ]
    )
    reply = client.request(method, params)
    if chance.random() < 0.25:
        cancel = "$/cancelRequest", {"id": client.last_id}
        asyncio.get_running_loop().call_later(chance.random() / 5, client.notify, *cancel)
    return reply


async def work(
    client: Client, chance: random.Random, uri: str, versions: range, outcomes: Counter[str]
) -> None:
    for start in versions[::AT_ONCE]:
        replies = [send(client, chance, uri, start + offset) for offset in range(AT_ONCE)]
        async with asyncio.timeout(HANG_SECONDS):
            for reply in replies:
                try:
                    await reply
                    outcomes["answered"] += 1
                except RequestError as error:
                    outcomes["cancelled" if error.code == -32800 else str(error)] += 1


def usage(processes: list[psutil.Process]) -> str:
    megabytes = sum(process.memory_info().rss for process in processes) / 1e6
    return f"{megabytes:.0f} MB, {sum(process.num_fds() for process in processes)} files"


async def main(total: int) -> None:
    root, outcomes, started = source_release("click==8.1.7"), Counter[str](), time.monotonic()
    uri, share = (root / FILE).as_uri(), total // CLIENTS // 5
    async with contextlib.AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(serving([root])) for _ in range(CLIENTS)]
        for client in clients:
            client.open(uri, (root / FILE).read_text("utf-8"))
        for fifth in range(5):
            versions = range(1 + fifth * share, 1 + (fifth + 1) * share)
            seeded = {each: random.Random(n + CLIENTS * fifth) for n, each in enumerate(clients)}
            await asyncio.gather(*(work(*each, uri, versions, outcomes) for each in seeded.items()))
            await asyncio.sleep(1)
            cards = Folders.from_environment().engines.glob("*.json")
            engines = [psutil.Process(json.loads(card.read_text())["pid"]) for card in cards]
            servers = [psutil.Process(client.process.pid) for client in clients]
            print(
                f"{20 * (fifth + 1)}%: servers {usage(servers)}; engines {usage(engines)}",
                flush=True,
            )
    print(f"{outcomes.total()} replies in {time.monotonic() - started:.0f} s: {dict(outcomes)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ.update(
            DESKMATE_MODELS=str(Folders.from_environment().models),
            DESKMATE_HOME=home,
            DESKMATE_EMBEDDINGS="false",
            DESKMATE_MAX_TOKENS="24",
            DESKMATE_CONTEXT_TOKENS="200",
            DESKMATE_IDLE_SECONDS="30",
        )
        if "--real" not in sys.argv:
            scripted = importlib.import_module("tests.support.fake_server")  # tests have no types
            server = scripted.FakeServer()
            server.script += [scripted.text("# It wraps text.\npass")] * 20_000
            os.environ["DESKMATE_ENDPOINT"] = server.url
        asyncio.run(main(200 if "--real" in sys.argv else 2000))
