"""Runs the Python check on standard input in the current folder. It may use these functions."""

import re
import subprocess
import sys
from pathlib import Path

from pytest import raises


def text(path: str) -> str:
    return Path(path).read_text("utf-8")


def exists(path: str) -> bool:
    return Path(path).exists()


def mentions(folder: str, word: str) -> bool:
    return any(re.search(rf"\b{word}\b", text(str(path))) for path in Path(folder).rglob("*.py"))


def passes(*arguments: str) -> bool:
    command = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command).returncode == 0


def catches(tests: str, path: str, fault: str) -> bool:
    """Whether `tests` pass, but fail once the code `fault` is added to the end of `path`."""
    if not passes(tests):
        return False
    original = text(path)
    Path(path).write_text(f"{original}\n{fault}\n", "utf-8")
    try:
        return not passes(tests)
    finally:
        Path(path).write_text(original, "utf-8")


if __name__ == "__main__":
    functions = (raises, text, exists, mentions, passes, catches)
    exec(sys.stdin.read(), {function.__name__: function for function in functions})
    print("solved")
