"""The reference pages name exactly what the code has."""

import re
from pathlib import Path

import pytest

from deskmate.assistant.actions.registry import OWN_COMMANDS, PLAN, built_in
from deskmate.assistant.turn import result as turn
from deskmate.lsp import completions, params, server
from deskmate.model_store.catalog import CATALOG, COMPLETION_CATALOG
from deskmate.settings import Settings

LIGHT = (server.PREPARE, server.NEXT_EDIT, server.CURSOR)


def page(name):
    return (Path(__file__).parents[1] / f"docs/{name}.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "pattern", "expected"),
    [
        (
            "protocol",
            r"^### `(.+)`",
            [*server.METHODS, *server.COMMANDS, *LIGHT, "deskmate/status", completions.STATUS],
        ),
        ("settings", r"^\| `([a-z_]+)`", Settings.model_fields),
        (
            "actions",
            r"^\| `/([\w-]+)",
            [n for n in [*built_in(), PLAN, *OWN_COMMANDS] if n[0] != "_"],
        ),
        ("models", r"^\| `(.+?)`", [entry.name for entry in CATALOG]),
        ("completion", r"^\| `(.+?)`", [entry.name for entry in COMPLETION_CATALOG]),
    ],
)
def test_a_page_lists_all_there_is(name, pattern, expected):
    assert sorted(re.findall(pattern, page(name), re.MULTILINE)) == sorted(expected)


def test_the_protocol_page_names_every_field_and_ending():
    shapes = [*turn.Wire.__subclasses__(), params.ChatParams, params.SearchParams]
    ours = [shape for shape in shapes if shape.__name__ not in ("Position", "Range")]
    names = {field.alias for shape in ours for field in shape.model_fields.values()}
    assert {*names, *turn.Ending} - set(re.findall(r"\w+", page("protocol"))) == set()
