"""`threads` and `memory`."""

import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

from deskmate.assistant.memory.past import Past, listed
from deskmate.cli.display import printable
from deskmate.errors import UsageError
from deskmate.folders import Folders
from deskmate.settings import load_settings


def threads(
    root: Path, name: str | None, new_name: str | None, delete: bool, as_json: bool
) -> None:
    past = _past(root)
    if name is None and (delete or new_name is not None):
        raise UsageError("Name the thread first: deskmate threads NAME --delete")
    if name is None:
        _list_threads(past, as_json)
    elif delete:
        past.delete(name)
    elif new_name is not None:
        past.rename(name, new_name)
    elif as_json:
        print(json.dumps({"turns": [turn.to_json() for turn in past.read(name)]}, indent=2))
    else:
        print(printable(past.markdown(name)), end="")


def memory(root: Path, add: str | None, forget: str | None, as_json: bool) -> None:
    past = _past(root)
    if forget is not None:
        print(printable(past.forget(forget)))
    if add is not None:
        print(printable(past.remember(add)))
    if add is None and forget is None:
        facts = past.facts.all()
        if as_json:
            print(json.dumps({"facts": [asdict(fact) for fact in facts]}, indent=2))
        else:
            print(printable(listed(facts)) or "This workspace has no facts yet.")


def _past(root: Path) -> Past:
    folders = Folders.from_environment()
    past = Past(folders, root)
    past.expire(load_settings(folders.settings).keep_days)
    return past


def _list_threads(past: Past, as_json: bool) -> None:
    found = past.summaries()
    if as_json:
        print(json.dumps({"threads": [thread.model_dump() for thread in found]}, indent=2))
        return
    for thread in found:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(thread.updated))
        print(printable(f"{thread.name:<12} {when} {thread.turns:>4}  {thread.title}"))
    if not found:
        print("This workspace has no threads yet.", file=sys.stderr)
