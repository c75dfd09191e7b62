"""Factual questions about real packages: python -m benchmarks.questions [CASES.jsonl]"""

import asyncio
import json
import re
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.bare import open_model
from benchmarks.client import Client, serving
from benchmarks.sources import source_release
from deskmate.model.chat import ChatModel

Case = dict[str, str]


@dataclass(frozen=True)
class Result:
    right: bool
    cited: bool
    seconds: float
    evaluated: int


async def with_deskmate(client: Client, case: Case) -> Result:
    root = source_release(case["package"])
    turn = await client.chat(case["question"], workspace=root.as_uri())
    right, usage = is_right(case, turn["answer"]), turn["usage"]
    cited = [
        "\n".join([c["path"], *lines(root / c["path"])[c["line"] - 1 : c["endLine"]]])
        for c in turn["citations"]
    ]
    print("right" if right else "WRONG", case["question"], repr(turn["answer"][:200]), flush=True)
    return Result(
        right,
        right and any(is_right(case, text) for text in cited),
        usage["totalMs"] / 1000,
        usage["promptTokens"] - usage["cachedTokens"],
    )


async def without_context(model: ChatModel, case: Case) -> Result:
    started = time.monotonic()
    package = case["package"].replace("==", " ")
    question = f"Answer briefly about the Python package {package}. {case['question']}"
    reply = await model.ainvoke(question, max_tokens=100)
    assert reply.usage_metadata
    usage = reply.usage_metadata
    evaluated = usage["input_tokens"] - usage["input_token_details"]["cache_read"]
    return Result(is_right(case, reply.text), False, time.monotonic() - started, evaluated)


def lines(file: Path) -> list[str]:
    return file.read_text("utf-8").split("\n")


def is_right(case: Case, answer: str) -> bool:
    return re.search(case["key"], answer, re.IGNORECASE) is not None


def report(name: str, results: list[Result]) -> None:
    print(
        f"{name}: {sum(r.right for r in results)} of {len(results)} right, "
        f"{sum(r.cited for r in results)} with the key in a cited place; median "
        f"{statistics.median(r.seconds for r in results):.1f} s and "
        f"{statistics.median(r.evaluated for r in results):.0f} evaluated prompt tokens"
    )


async def main(file: Path) -> None:
    cases = [json.loads(line) for line in lines(file) if line]
    roots = sorted({source_release(case["package"]) for case in cases})
    model = await open_model()
    async with serving(roots) as client:
        ours = [await with_deskmate(client, case) for case in cases]
        megabytes = psutil.Process(client.process.pid).memory_info().rss / 1e6
    bare = [await without_context(model, case) for case in cases]
    print(f"\n{model.model} on {model.device}; the server process took {megabytes:.0f} MB")
    report("Deskmate", ours)
    report("No context", bare)


if __name__ == "__main__":
    default = Path(__file__).parent / "data/questions.jsonl"
    asyncio.run(main(Path(sys.argv[1]) if sys.argv[1:] else default))
