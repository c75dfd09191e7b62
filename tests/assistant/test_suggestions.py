import pytest

from deskmate.assistant.actions.registry import ActionRegistry
from deskmate.assistant.actions.suggestions import suggest
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.search.store import IndexStore
from deskmate_tools.workspace import Workspace
from tests.support.turns import says


@pytest.fixture(autouse=True)
def files(write):
    write(
        {
            "lib/users.py": "x = 1\ndef use_cache():\n    return 7\n",
            "Makefile": "all:\n",
            ".env.user": "",
        }
    )


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("/s", ["/simplify", "/summarize"]),
        ("look at @use", ["@lib/users.py", "@use_cache"]),
        ("@", ["@Makefile", "@lib/users.py"]),
        ("me@use", []),
        ("see /s", []),
    ],
)
def test_commands_files_and_symbols_complete(root, folders, typed, expected):
    searcher = Searcher(Workspace(root), IndexStore(root, folders.indexes))
    assert [
        item.text for item in suggest(typed, ActionRegistry.read(folders, None), searcher)
    ] == expected


@pytest.mark.parametrize(
    ("mention", "shown"),
    [
        ("@use_cache", "lib/users.py:2-3"),
        ("@Makefile", "all:"),
        ("@lib/users.py:1-1", "x = 1\n```"),
    ],
)
async def test_a_mention_is_read_for_the_model(bench, mention, shown):
    await bench.ask(f"What is in {mention}?", says("So."))
    assert shown in bench.prompt
