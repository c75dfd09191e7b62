"""`search`, `index` and `threads`: commands on a workspace that need no model."""

import asyncio
import json
import re
import sys
import time
from collections import defaultdict
from pathlib import Path

from deskmate.assistant import past
from deskmate.assistant.indexing import Indexes
from deskmate.assistant.turn import Scope
from deskmate.cli.display import Display, printable
from deskmate.folders import Folders

_SKIPPED_SHOWN = 10


def search(root: Path, query: str, limit: int, as_json: bool) -> None:
    with Display(show_text=False) as display:
        indexes = Indexes(Folders.from_environment(), display.notice)
        hits = asyncio.run(indexes.search(Scope(root), query, limit, display.progress))
    if as_json:
        print(json.dumps({"hits": [hit.to_json() for hit in hits]}, indent=2))
        return
    for hit in hits:
        print(printable(f"{hit.path}:{hit.line}-{hit.end_line}  {hit.title}").rstrip())
    if not hits:
        print("Nothing was found.", file=sys.stderr)
        sys.exit(1)


def index(root: Path, list_all: bool) -> None:
    with Display(show_text=False) as display:
        indexes = Indexes(Folders.from_environment(), display.notice)
        report = asyncio.run(indexes.complete(root, display.progress))
    by_reason = defaultdict(list)
    for path, reason in report.skipped.items():
        by_reason[re.sub(r" \(line \d+\)", "", reason)].append(path)
    for reason, paths in by_reason.items():
        shown = paths if list_all else paths[:_SKIPPED_SHOWN]
        print(printable("\n  ".join([f"Skipped, because it {reason}:", *shown])))
        if more := len(paths) - len(shown):
            print(f"  and {more} more, which --all lists")
    by = "words and meaning" if report.has_vectors else "words"
    print(f"{report.files - len(report.skipped)} files of {root} can be searched by {by}.")
    if not report.complete:
        print("There are more files than can be listed. Open a subfolder.")


def list_threads(root: Path, as_json: bool) -> None:
    threads = past.list_threads(Folders.from_environment(), root)
    if as_json:
        print(json.dumps({"threads": [thread.model_dump() for thread in threads]}, indent=2))
        return
    for thread in threads:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(thread.updated))
        print(printable(f"{thread.name:<12} {when} {thread.turns:>4}  {thread.title}"))
    if not threads:
        print("This workspace has no threads yet.", file=sys.stderr)


def print_thread(root: Path, name: str, as_json: bool) -> None:
    turns = past.read_thread(Folders.from_environment(), root, name)
    if as_json:
        print(json.dumps({"turns": [turn.to_json() for turn in turns]}, indent=2))
        return
    for turn in turns:
        print(printable(f"## {turn.question}\n\n{turn.answer}\n"))
