"""What the tests of the real editors share."""

import json
import os
import re
import shlex
import shutil
import time
from pathlib import Path

from tests.support.fake_server import call, text

EDITORS = Path(__file__).parents[2] / "editors"
PRICE = "def price(count):\n    unit = 3\n    tax = 1\n    return count * unit + tax\n"
TWO_HUNKS = PRICE.replace("3", "4").replace("+ tax", "- tax")
FIRST_HUNK = PRICE.replace("3", "4")
INVOKED = 1  # LSP's trigger kind for a menu that was opened by hand
LONG_QUESTION = f"Call it?\n[a](command:b) {'word ' * 250}\nThe end."

FOUR_FILES = [
    "changed limits.py",
    "deleted old.py",
    "new new/a.py",
    "renamed price.py → shop/cost.py",
]


def four_files():
    """A model's replies that make a proposal with `FOUR_FILES`."""
    return [
        call("propose_edit", {"path": "limits.py", "old": "8123", "new": "9"}),
        call("propose_edit", {"path": "new/a.py", "old": "", "new": "a = 1\n"}),
        call("propose_edit", {"path": "price.py", "old": "unit = 3", "new": "unit = 4"}),
        call("propose_rename", {"path": "price.py", "to": "shop/cost.py"}),
        call("propose_delete", {"path": "old.py"}),
        text("Done."),
    ]


def thinks(thought, reply):
    return reply | {"deltas": text(thought)["deltas"] + reply["deltas"]}


def reasons(thought, reply):
    return reply | {"deltas": [{"reasoning_content": thought}, *reply["deltas"]]}


def on_disk(root):
    """Each file's text, and None for a folder."""
    paths = {path.relative_to(root).as_posix(): path for path in root.rglob("*")}
    return {name: path.read_text() if path.is_file() else None for name, path in paths.items()}


def failing_edits(root):
    """Edits that go wrong only at their end, by the reason. price.py must have unsaved text."""

    def uri(name):
        return (root / name).as_uri()

    def insert(name, version=None):
        start = {"line": 0, "character": 0}
        edit = {"range": {"start": start, "end": start}, "newText": "# edited\n"}
        return {"textDocument": {"uri": uri(name), "version": version}, "edits": [edit]}

    def rename(name, to):
        return {"kind": "rename", "oldUri": uri(name), "newUri": uri(to)}

    def delete(name):
        return {"kind": "delete", "uri": uri(name)}

    good = [{"kind": "create", "uri": uri("made/a.py")}, insert("made/a.py"), insert("price.py")]
    good += [rename("limits.py", "moved/limits.py"), delete("old.py")]
    endings = {
        "price.py has changed": insert("price.py", version=9999),
        "price.py has unsaved text": delete("price.py"),
        "old.py exists already": rename("price.py", "old.py"),
        "is not in a writable folder": rename("price.py", "old.py/price.py"),
        "could not": rename("price.py", "x" * 300),  # no check foresees this one
    }
    return {reason: {"documentChanges": [*good, last]} for reason, last in endings.items()}


def eventually(look, wanted, seconds=40):
    """Waits until what `look` returns holds `wanted`."""
    deadline = time.monotonic() + seconds
    while wanted not in (seen := look()):
        assert time.monotonic() < deadline, f"{wanted!r} never came in:\n{seen}"
        time.sleep(0.05)


class Tap:
    """A `deskmate` program that runs the real one, and records what the editor sends to it."""

    def __init__(self, folder):
        folder.mkdir()
        self._log, pipe, program = folder / "sent", folder / "pipe", folder / "deskmate"
        self._log.touch()
        os.mkfifo(pipe)
        self._pipe = os.open(pipe, os.O_RDWR)
        paths = (shutil.which("deskmate"), self._log, pipe)
        real, log, pipe = (shlex.quote(str(path)) for path in paths)
        program.write_text(
            f'#!/usr/bin/env bash\ncat {pipe} &\nexec {real} "$@" < <(tee -a {log})\n'
        )
        program.chmod(0o755)

    def close(self):
        os.close(self._pipe)

    def _messages(self):
        bodies = re.split(rb"Content-Length: (\d+)\r\n\r\n", self._log.read_bytes())[1:]
        pairs = zip(bodies[::2], bodies[1::2], strict=True)
        return [json.loads(body[: int(size)]) for size, body in pairs if len(body) >= int(size)]

    def sent(self, method):
        return [each["params"] for each in self._messages() if each.get("method") == method]

    def prepared(self):
        return [params["text"] for params in self.sent("deskmate/prepare")]

    def last_turn(self):
        """Its parameters, as `deskmate/prepare` should have had them."""
        params = self.sent("deskmate/chat")[-1]
        return {name: value for name, value in params.items() if not name.endswith("Token")}

    def ask(self, name, message):
        """Asks as the server would before it calls an outside tool."""
        params = {"type": 3, "message": message, "actions": [{"title": "No"}, {"title": "Allow"}]}
        self.request(name, "window/showMessageRequest", params)

    def apply(self, name, edit):
        self.request(name, "workspace/applyEdit", {"edit": edit})
        return self.reply(name)

    def request(self, name, method, params):
        request = {"id": name, "method": method, "params": params}
        body = json.dumps({"jsonrpc": "2.0", **request})
        os.write(self._pipe, f"Content-Length: {len(body)}\r\n\r\n{body}".encode())

    def reply(self, name):
        eventually(lambda: [each.get("id") for each in self._messages()], name)
        return next(each["result"] for each in self._messages() if each.get("id") == name)
