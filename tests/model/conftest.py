import pytest

from deskmate.assistant.indexes import Indexes
from deskmate.assistant.service import Assistant
from deskmate.assistant.turn.request import Question, Scope
from deskmate.model.backend import Backend
from deskmate.settings import load_settings
from tests.support.turns import Heard


@pytest.fixture
def statuses():
    return []


@pytest.fixture
def ask(folders, root, write, statuses):
    write({"port.py": "LISTEN_PORT = 8123\n"})
    assistant = Assistant(folders, Backend(folders), Indexes(folders), statuses.append)
    return lambda question="What is LISTEN_PORT?", heard=None: assistant.ask(
        Scope(root), Question(question, "t"), heard or Heard()
    )


@pytest.fixture
def opened(folders):
    return lambda: Backend(folders).open(load_settings(folders.settings), Heard())
