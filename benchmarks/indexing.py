"""Index and query times on Django 3.0, over the protocol: python -m benchmarks.indexing CASES.jsonl

The reports' first lines serve as short queries. With --copies N, only indexing N copies is timed.
"""

import asyncio
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.client import Client, serving
from benchmarks.sources import source_release


async def timed(client: Client, query: str) -> tuple[float, list[str]]:
    started = time.perf_counter()
    found = await client.request("deskmate/search", {"query": query})
    return time.perf_counter() - started, [hit["path"] for hit in found["hits"]]


async def until_found(client: Client, file: Path, word: str) -> float:
    with file.open("a") as out:
        out.write(f"\n\ndef {word}():\n    pass\n")
    started = time.perf_counter()
    while not any(path.endswith(file.name) for path in (await timed(client, word))[1]):
        await asyncio.sleep(0.02)
    return time.perf_counter() - started


async def main(cases: Path, copies: int, folder: Path) -> None:
    root, env = folder / "workspace", {"DESKMATE_HOME": str(folder), "DESKMATE_EMBEDDINGS": "false"}
    for number in range(copies):
        shutil.copytree(source_release("Django==3.0"), root / f"copy{number}")
    async with serving([root], env=env) as client:
        await client.request("deskmate/threads", {})  # loads the server's modules
        print(f"Index of {copies} copies: {(await timed(client, 'model'))[0]:.1f} s")
        if copies == 1:
            await query_times(client, cases, root)
        print(f"Server: {psutil.Process(client.process.pid).memory_info().rss / 1e6:.0f} MB")
    async with serving([root], env=env) as client:
        await client.request("deskmate/threads", {})
        print(f"First query after a restart: {(await timed(client, 'model'))[0]:.1f} s")


async def query_times(client: Client, cases: Path, root: Path) -> None:
    rows = map(json.loads, cases.read_text("utf-8").splitlines())
    reports = [row["query"] for row in rows if row["package"] == "Django"]
    await asyncio.sleep(3)
    for name, queries in ("Short", [r.split("\n")[0] for r in reports]), ("Report", reports):
        median, p95 = np.percentile([(await timed(client, q))[0] for q in queries], [50, 95]) * 1000
        print(f"{name}: median {median:.0f} ms, p95 {p95:.0f} ms")
    for name, file in ("saved", "shortcuts.py"), ("new", "added.py"):
        seconds = await until_found(client, root / "copy0/django" / file, f"zebra{name}")
        print(f"A {name} file is found after {seconds:.2f} s")


if __name__ == "__main__":
    count = int(sys.argv[sys.argv.index("--copies") + 1]) if "--copies" in sys.argv else 1
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(sys.argv[1]), count, Path(scratch)))
