"""On PYTHONPATH, has every Python process note in WRITES what it changes below WATCHED."""

import os
import sys

FOLDER, NOTES = os.environ["WATCHED"], os.open(os.environ["WRITES"], os.O_WRONLY | os.O_APPEND)
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
CHANGES = {
    *(f"os.{name}" for name in ("remove", "rename", "mkdir", "rmdir", "link", "symlink")),
    *(f"os.{name}" for name in ("chmod", "chown", "truncate", "utime", "setxattr")),
    *("shutil.rmtree", "shutil.move", "sqlite3.connect", "tempfile.mkstemp", "tempfile.mkdtemp"),
}


def place_of(event, path, arguments):
    """`shutil.rmtree` names each file from a descriptor of its folder."""
    is_from_a_descriptor = event in ("os.remove", "os.rmdir") and arguments[1] not in (None, -1)
    start = f"/proc/self/fd/{arguments[1]}" if is_from_a_descriptor else "."
    return os.path.realpath(os.path.join(start, os.fsdecode(path)))  # noqa: PTH118


def note(event, arguments):
    if event in CHANGES or (event == "open" and arguments[2] & WRITING):
        for path in arguments[: 1 if event == "open" else 2]:
            is_path = isinstance(path, str | bytes | os.PathLike) and path != ":memory:"
            if is_path and place_of(event, path, arguments).startswith(FOLDER):
                os.write(NOTES, os.fsencode(f"{event}\n"))


sys.addaudithook(note)
