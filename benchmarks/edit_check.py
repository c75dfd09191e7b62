"""Runs one edit task's check in the current folder, and prints the verdict."""

import ast
import json
import os
import re
import runpy
import subprocess
import sys
import typing
from collections.abc import Callable
from pathlib import Path


def raises(kind: type[Exception], function: Callable[..., object], *arguments: object) -> bool:
    try:
        function(*arguments)
    except Exception as error:
        return type(error) is kind
    return False


def statements(source: str) -> int:
    return sum(isinstance(node, ast.stmt) for node in ast.walk(ast.parse(source)))


def tests_pass(broken: tuple[str, str] = ("", "")) -> bool:
    module = Path("mod.py")
    module.write_text(module.read_text().replace(*broken))
    pytest = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(pytest, capture_output=True, env=env).returncode == 0


def bodies(source: str) -> list[str]:
    """What each function does, without its docstring."""
    kinds = ast.FunctionDef, ast.AsyncFunctionDef
    return [
        ast.dump(statement)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, kinds)
        for statement in node.body[ast.get_docstring(node) is not None :]
    ]


if __name__ == "__main__":
    given = json.load(sys.stdin)
    task = given["task"]
    name, original = next(iter(task["files"].items()))
    source = Path(name).read_text()
    if task["action"] in ("docstring", "annotate") and bodies(source) != bodies(original):
        print("body changed")
        sys.exit()
    sys.path.insert(0, ".")
    names = runpy.run_path(name) if name.endswith(".py") else {}
    helpers = {"raises": raises, "statements": statements, "tests_pass": tests_pass}
    texts = {"source": source, "original": original, "answer": given["answer"]}
    exec(task["check"], {**names, **helpers, **texts, "re": re, "typing": typing})
    print("solved")
