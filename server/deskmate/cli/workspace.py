"""`search`, `index` and `threads`: commands on a workspace that need no model."""

import asyncio
import json
import sys
import time
from pathlib import Path

from deskmate.assistant import indexing, past
from deskmate.assistant.turn import Scope
from deskmate.cli.display import Display, printable
from deskmate.folders import Folders


def search(root: Path, query: str, limit: int, as_json: bool) -> None:
    with Display(show_text=False) as display:
        folders = Folders.from_environment()
        hits = asyncio.run(indexing.search(Scope(root), folders, query, limit, display.progress))
    if as_json:
        print(json.dumps({"hits": [hit.to_json() for hit in hits]}, indent=2))
        return
    for hit in hits:
        print(printable(f"{hit.path}:{hit.line}-{hit.end_line}  {hit.title}").rstrip())
    if not hits:
        print("Nothing was found.", file=sys.stderr)
        sys.exit(1)


def index(root: Path) -> None:
    async def refresh(display: Display) -> str:
        folders = Folders.from_environment()
        with indexing.searcher_for(Scope(root), folders, display.progress) as searcher:
            assert searcher is not None
            await asyncio.to_thread(searcher.search, "")
            listing = searcher.workspace.listing
        rest = "" if listing.complete else " There are more than can be listed: open a subfolder."
        return f"The index of {root} is up to date with {len(listing.paths)} files.{rest}"

    with Display(show_text=False) as display:
        report = asyncio.run(refresh(display))
    print(report)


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
