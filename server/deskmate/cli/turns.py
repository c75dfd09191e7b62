"""`ask` and `chat`."""

import asyncio
import contextlib
import json
import sys
from pathlib import Path

from deskmate.assistant.assistant import Assistant
from deskmate.assistant.turn import Question, Scope, Status, Turn
from deskmate.cli.display import Display
from deskmate.errors import DeskmateError
from deskmate.folders import Folders
from deskmate.model.backend import Backend
from deskmate_memory.threads import Threads


def ask(root: Path, text: str, thread: str | None, as_json: bool) -> None:
    with Display(show_text=not as_json) as display:
        turn = asyncio.run(new_assistant().ask(Scope(root), Question(text, thread), display))
        if not as_json:
            display.finish(turn)
    if as_json:
        print(json.dumps(turn.to_json(), indent=2))
    elif sys.stderr.isatty():
        print(_footer(turn), file=sys.stderr)


def chat(root: Path, thread: str | None) -> None:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  (gives input() editing and history)

    assistant, thread = new_assistant(), thread or Threads.new_name()
    print(f"{root.name}, thread {thread}. /new starts another; Ctrl-D leaves.", file=sys.stderr)
    with asyncio.Runner() as runner:
        while (text := _read_line()) not in (None, "/quit", "/exit"):
            if text == "/new":
                thread = Threads.new_name()
                print(f"Thread {thread}.", file=sys.stderr)
            elif text:
                try:
                    with Display() as display:
                        question = Question(text, thread)
                        display.finish(runner.run(assistant.ask(Scope(root), question, display)))
                except KeyboardInterrupt:
                    print("Stopped.", file=sys.stderr)
                except DeskmateError as error:
                    print(error, file=sys.stderr)


def new_assistant() -> Assistant:
    folders = Folders.from_environment()
    told: set[str] = set()

    def report(status: Status) -> None:
        if status.endpoint and status.endpoint not in told:
            told.add(status.endpoint)
            print(f"Code is sent to {status.endpoint}.", file=sys.stderr)

    return Assistant(folders, Backend(folders), report)


def _read_line() -> str | None:
    try:
        return input("\n> " if sys.stdin.isatty() else "").strip()
    except KeyboardInterrupt:
        return ""
    except EOFError:
        return None


def _footer(turn: Turn) -> str:
    return f"\n{turn.usage.total_ms / 1000:.1f} s. Continue with --thread {turn.thread}"
