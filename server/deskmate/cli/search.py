"""`search` and `index`."""

import asyncio
import json
import re
import sys
from collections import defaultdict
from pathlib import Path

from deskmate.assistant.indexes import Indexes
from deskmate.assistant.turn.request import Scope
from deskmate.cli.display import Display
from deskmate.cli.printing import printable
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
    count = report.files - len(report.skipped)
    print(printable(f"{count} files of {root} can be searched by {by}."))
    if not report.complete:
        print("There are more files than can be listed. Open a subfolder.")
