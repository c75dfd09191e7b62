"""Factual questions about real packages: python -m benchmarks.questions [CASES.jsonl] [--bare]"""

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
_NOT_FOUND = re.compile(
    r"(could|can|does|do|did|is|are) ?n[o']t (find|hold|contain|mention|provide|specif|say|found)"
    r"|no (mention|information)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Result:
    kind: str
    right: bool
    refused: bool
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
        case["kind"],
        right,
        _NOT_FOUND.search(turn["answer"]) is not None,
        right and bool(cited) and is_right(case, "\n".join(cited)),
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
    return Result(
        case["kind"],
        is_right(case, reply.text),
        _NOT_FOUND.search(reply.text) is not None,
        False,
        time.monotonic() - started,
        evaluated,
    )


def lines(file: Path) -> list[str]:
    return file.read_text("utf-8").split("\n")


def is_right(case: Case, answer: str) -> bool:
    if case["kind"] == "not-there":
        return _NOT_FOUND.search(answer) is not None
    return re.search(case["key"], answer, re.IGNORECASE) is not None


def report(name: str, results: list[Result]) -> None:
    print(
        f"{name}: {sum(r.right for r in results)} of {len(results)} right, "
        f"{sum(r.cited for r in results)} with the key in a cited place; median "
        f"{statistics.median(r.seconds for r in results):.1f} s and "
        f"{statistics.median(r.evaluated for r in results):.0f} evaluated prompt tokens"
    )
    for kind in dict.fromkeys(r.kind for r in results):
        own = [r for r in results if r.kind == kind]
        refused = f', {sum(r.refused and not r.right for r in own)} wrongly "not found"'
        print(
            f"  {kind}: {sum(r.right for r in own)} of {len(own)}{refused * (kind != 'not-there')}"
        )


async def main(file: Path) -> None:
    cases = [json.loads(line) for line in lines(file) if line]
    roots = sorted({source_release(case["package"]) for case in cases})
    model = await open_model()
    async with serving(roots) as client:
        ours = [await with_deskmate(client, case) for case in cases]
        megabytes = psutil.Process(client.process.pid).memory_info().rss / 1e6
    bare = [await without_context(model, case) for case in cases if "--bare" in sys.argv]
    print(f"\n{model.model} on {model.device}; the server process took {megabytes:.0f} MB")
    report("Deskmate", ours)
    if bare:
        report("No context", bare)


if __name__ == "__main__":
    default = Path(__file__).parent / "data/questions.jsonl"
    asyncio.run(main(next((Path(a) for a in sys.argv[1:] if a != "--bare"), default)))
