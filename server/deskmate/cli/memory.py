"""`threads` and `memory`."""

import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

from deskmate.assistant.threads.history import History, listed
from deskmate.cli.printing import printable, warn
from deskmate.errors import UsageError
from deskmate.folders import Folders
from deskmate.settings import load_settings


def threads(
    root: Path, name: str | None, new_name: str | None, delete: bool, as_json: bool
) -> None:
    history = _history(root)
    if name is None and (delete or new_name is not None):
        raise UsageError("Name the thread first: deskmate threads NAME --delete")
    if name is None:
        _list_threads(history, as_json)
    elif delete:
        history.delete(name)
    elif new_name is not None:
        history.rename(name, new_name)
    elif as_json:
        print(json.dumps({"turns": [turn.to_json() for turn in history.read(name)]}, indent=2))
    else:
        print(printable(history.markdown(name)), end="")


def adopt(root: Path, old: Path) -> None:
    History(Folders.from_environment(), root).adopt(old.expanduser())


def memory(root: Path, add: str | None, forget: str | None, as_json: bool) -> None:
    history = _history(root)
    if forget is not None:
        print(printable(history.forget(forget)))
    if add is not None:
        print(printable(history.remember(add)))
    if add is None and forget is None:
        facts = history.facts.all()
        if as_json:
            print(json.dumps({"facts": [asdict(fact) for fact in facts]}, indent=2))
        else:
            print(printable(listed(facts)) or "This workspace has no facts yet.")


def _history(root: Path) -> History:
    folders = Folders.from_environment()
    history = History(folders, root)
    history.expire(load_settings(folders.settings).keep_days)
    for offer in history.offers():
        warn(offer)
    return history


def _list_threads(history: History, as_json: bool) -> None:
    found = history.summaries()
    if as_json:
        print(json.dumps({"threads": [thread.model_dump() for thread in found]}, indent=2))
        return
    for thread in found:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(thread.updated))
        print(printable(f"{thread.name:<12} {when} {thread.turns:>4}  {thread.title}"))
    if not found:
        print("This workspace has no threads yet.", file=sys.stderr)
