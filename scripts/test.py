#!/usr/bin/env python3
"""Installs what the tests need, and runs them. Arguments go to pytest."""

import json
import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from install import install
from installer.environment import PYTHON, ROOT
from installer.llama import Wishes

_TESTS_FAILED = 1


def pytest(*arguments: str) -> int:
    return subprocess.run([str(PYTHON), "-m", "pytest", *arguments], cwd=ROOT).returncode


def side_by_side(*arguments: str) -> int:
    """A busy machine can lose a click, so an editor's test that fails is judged by a run alone."""
    status = pytest("-n", "auto", "--dist", "loadgroup", "--cache-clear", *arguments)
    record = ROOT / ".pytest_cache/v/cache/lastfailed"
    failed = json.loads(record.read_bytes()) if status == _TESTS_FAILED and record.exists() else {}
    if failed and all(name.startswith("tests/editors/") for name in failed):
        return pytest(*failed)
    return status


if __name__ == "__main__":
    install(Wishes(compiles=True), dev=True)
    if sys.argv[1:] == ["--install-only"]:
        sys.exit()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # else every server compiles every import
    if sys.argv[1:]:
        sys.exit(pytest(*sys.argv[1:]))
    # Beside other work, a model runs many times slower.
    statuses = side_by_side("-m", "not model and not long"), pytest("-m", "model and not long")
    sys.exit(1 if any(statuses) else 0)
