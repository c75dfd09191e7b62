"""Small workspaces, with the real language servers."""

import pytest

from deskmate.languages.codebase import Codebase
from deskmate.languages.judges import Judges
from deskmate.languages.pool import Pool
from deskmate.settings import load_settings
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.search.store import IndexStore
from deskmate_tools.workspace import Workspace

GO = {"go.mod": "module shop\n\ngo 1.22\n"}
LIBRARY = (
    "class Client:\n"
    "    def send(self, request: str, *, timeout: float = 5) -> str:\n"
    '        """Sends it."""\n'
    "        return request * 47\n\n"
    "    def raise_for_status(self) -> None: ...\n"
)


def environment(prefix=".venv"):
    """The files of a Python environment in which `web` is installed."""
    return {
        f"{prefix}/pyvenv.cfg": "home = /usr/bin\nversion = 3.11.2\n",
        f"{prefix}/.gitignore": "*\n",
        f"{prefix}/lib/python3.11/site-packages/web/__init__.py": "from ._client import Client\n",
        f"{prefix}/lib/python3.11/site-packages/web/_client.py": LIBRARY,
    }


@pytest.fixture
def pool(folders):
    pool = Pool(folders)
    yield pool
    pool.close()


@pytest.fixture
def codebase(root, folders, write, pool, program):
    def codebase(files=None, unsaved=None):
        write(files or {})
        if any(name.endswith(".go") for name in files or ()):
            program("gopls")
        buffers = {root / name: text for name, text in (unsaved or {}).items()}
        searcher = Searcher(
            Workspace(root, buffers, folders.own), IndexStore(root, folders.indexes)
        )
        return Codebase(searcher, Judges(pool, load_settings(folders.settings)))

    return codebase
