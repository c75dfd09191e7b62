import os
import sys
from pathlib import Path

import pytest

from tests.support.editors import PRICE, Tap
from tests.support.vscode import package_extension


@pytest.fixture(scope="session")
def vsix(program, tmp_path_factory):
    return package_extension(program("npm"), tmp_path_factory.mktemp("extension"))


@pytest.fixture(autouse=True)
def surroundings(tmp_path, write, monkeypatch):
    """A workspace, this checkout's `deskmate` on PATH, and nothing of the developer's own setup."""
    write({"price.py": PRICE, "limits.py": "\nMOST_ITEMS = 8123\n", ".git/HEAD": ""})
    write({"old.py": "UNUSED = 1\n"})
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for kind in ("CONFIG", "DATA", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind.lower()))


@pytest.fixture
def tap(surroundings, tmp_path, monkeypatch):
    tap = Tap(tmp_path / "tap")
    monkeypatch.setenv("PATH", f"{tmp_path / 'tap'}{os.pathsep}{os.environ['PATH']}")
    yield tap
    tap.close()
