"""Scores search, stage by stage: python -m benchmarks.search CASES.jsonl [--vectors]

A case has `package`, `version` and `query`, and either `gold_files`, which must all be found, or
`any_of`, of which one must. With `definition`, a pattern, chunks are scored and not files.
"""

import asyncio
import json
import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.sources import source_release
from deskmate.assistant.indexes import Indexes
from deskmate.assistant.turn.request import Scope
from deskmate.folders import Folders
from deskmate_tools.search.ranking import PRIORS, WEIGHTS, Hit, Nearest, rank
from deskmate_tools.search.searcher import Searcher

Case = dict[str, Any]
STAGES = {
    "Passages": ["passage", "quoted", "more"],
    "+ file text, names and path": ["text", "names", "path", "title", "title_path"],
    "+ kind of file": [],
    "+ names defined there": ["defines"],
    "+ paths and tracebacks": ["mentioned", "traceback"],
    "+ imports and tests": ["imported", "tested"],
    "+ file size": ["size"],
}


def is_found(case: Case, hits: list[Hit], k: int) -> bool:
    if pattern := case.get("definition"):
        return any(h.path in case["any_of"] and re.search(pattern, h.chunk.title) for h in hits[:k])
    files = set(list(dict.fromkeys(hit.path for hit in hits))[:k])
    return bool(files & set(case["any_of"])) if "any_of" in case else files >= {*case["gold_files"]}


def by_stage(searcher: Searcher, text: str) -> Iterable[tuple[str, list[Hit]]]:
    query, evidence, nearest = searcher.gather(text, 10)
    weights, priors = dict.fromkeys(WEIGHTS, (0.0, 0.0)), dict.fromkeys(PRIORS, (1.0, 1.0))
    asked = replace(query, wants=None)
    for stage, signals in STAGES.items():
        weights |= {name: WEIGHTS[name] for name in signals}
        if not signals:
            priors, asked = PRIORS, query
        yield stage, rank(asked, evidence, Nearest({}, 0), weights, priors)
    if nearest.words and not nearest.similarity:
        yield "+ word vectors", rank(query, evidence, nearest, weights | {"akin": WEIGHTS["akin"]})
    if nearest.similarity:
        yield "+ embeddings", rank(query, evidence, nearest, weights)


async def main(file: Path, with_vectors: bool) -> None:
    cases = defaultdict(list)
    for case in map(json.loads, file.read_text("utf-8").splitlines()):
        cases[source_release(f"{case['package']}=={case['version']}")].append(case)
    indexes, scores, seconds = Indexes(Folders.from_environment()), defaultdict(list), []
    for root, own in cases.items():
        if with_vectors:
            await indexes.complete(root, lambda *_: None)
        with indexes.searcher(Scope(root), lambda *_: None) as searcher:
            assert searcher is not None
            searcher.search("")
            for case in own:
                started = time.perf_counter()
                final = searcher.search(case["query"], 10).hits
                seconds.append(time.perf_counter() - started)
                rows = [*by_stage(searcher, case["query"]), (root.name, final), ("All", final)]
                for row, hits in rows:
                    scores[row].append((is_found(case, hits, 1), is_found(case, hits, 5)))
    print("| | Cases | Acc@1 | Acc@5 |\n|---|---|---|---|")
    for row in sorted(scores, key=lambda row: (row not in STAGES and row[0] != "+", row == "All")):
        one, five = (100 * statistics.mean(column) for column in zip(*scores[row], strict=True))
        print(f"| {row} | {len(scores[row])} | {one:.1f} | {five:.1f} |")
    print(f"\nMedian {1000 * statistics.median(seconds):.0f} ms a query")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), "--vectors" in sys.argv))
