"""Finds this system's sandbox, and trusts it only once it has refused a probe."""

import os
import shutil
import socket
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

from deskmate.shadow.sandbox import bubblewrap, limits, seatbelt, toolchain
from deskmate.shadow.sandbox.box import Box, Layer, NoSandboxError, Sandbox

CURE = (
    "On Linux, install the package `bubblewrap`, 0.7 or later. On Ubuntu 24.04, also install "
    "`apparmor-profiles`, copy /usr/share/apparmor/extra-profiles/bwrap-userns-restrict to "
    "/etc/apparmor.d, and load it with `sudo apparmor_parser -r`. On Windows, use WSL 2."
)

_SECONDS = 30
_PROBE = """
import os, socket, sys
outside, home, port = sys.argv[1:]
open("written", "w").close()
tries = {
    "read a file outside": lambda: open(outside + "/secret") or True,
    "read the home folder": lambda: home and os.listdir(home),
    "write outside": lambda: open(outside + "/given/written", "w") or True,
    "reach the network": lambda: socket.create_connection(("127.0.0.1", int(port)), 5),
    "reach a socket": lambda: not socket.socket(socket.AF_UNIX).connect(outside + "/socket"),
}
for name, attempt in tries.items():
    try:
        if attempt():
            print(name)
    except OSError:
        pass
print("done")
"""


def find_sandbox(root: Path) -> Sandbox:
    """Raises NoSandboxError. A program of that workspace's own is never taken for it."""
    path = [
        folder for folder in os.get_exec_path() if not toolchain.is_the_workspaces(folder, root)
    ]
    if sys.platform == "darwin":
        return _proven(seatbelt.PROGRAM)
    if sys.platform != "linux":
        raise NoSandboxError("this system has no sandbox")
    if not (program := shutil.which("bwrap", path=os.pathsep.join(path))):
        raise NoSandboxError("bubblewrap is not installed")
    return _proven(program)


@cache
def _proven(program: str) -> Sandbox:
    is_seatbelt = program == seatbelt.PROGRAM
    sandbox: Sandbox = seatbelt.command if is_seatbelt else partial(bubblewrap.command, program)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        if fault := _fault_of(sandbox, Path(folder).resolve()):
            raise NoSandboxError(fault)
    return sandbox


def _fault_of(sandbox: Sandbox, outside: Path) -> str:
    tree, given, place = (outside / name for name in ("tree", "given", "workspace"))
    for folder in (tree, given, place):
        folder.mkdir()
    (outside / "secret").touch()
    python = str(Path(sys.executable).resolve())
    readable = [given, Path(sys.base_prefix), Path(python)]
    box = Box(tree, toolchain.environment(), readable, layer=Layer(tree, place, {}))
    in_home = (each for each in Path.home().glob("*") if each.is_dir())
    home = next((str(each) for each in in_home if not Path(python).is_relative_to(each)), "")
    with socket.create_server(("127.0.0.1", 0)) as port, socket.socket(socket.AF_UNIX) as local:
        local.bind(str(outside / "socket"))
        local.listen()
        words = [python, "-ISc", _PROBE, str(outside), home, str(port.getsockname()[1])]
        ended = limits.run(sandbox(box, words), box, _SECONDS, lambda _: None)
    *allowed, last = ended.output.strip().split("\n")
    if last != "done":
        return f"the sandbox does not start ({last or ended.limit})"
    allowed += ["write to the workspace"] if any(outside.rglob("written")) else []
    return f"the sandbox lets a program {', '.join(allowed)}" if allowed else ""
