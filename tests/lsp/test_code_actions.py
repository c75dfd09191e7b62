import pytest
from lsprotocol import converters, types

from deskmate.assistant.actions.registry import ActionRegistry
from deskmate.folders import Folders
from deskmate.lsp.code_actions import list_actions, wanted
from deskmate.lsp.documents import Documents
from tests.support.text_edits import span

SOURCE = """import os

def bare(a):
    return a

def done(a: int) -> int:
    "Doc."
    return a
"""
GENERAL = ["/explain", "/edit", "/simplify"]
PROBLEM = {"range": span(3, 4, 3, 10), "message": "bad"}


def listed(where, name="a.py", **context):
    documents, uri = Documents(), f"file:///project/{name}"
    documents.open(types.TextDocumentItem(uri, "", 0, SOURCE))
    raw = {"textDocument": {"uri": uri}, "range": where, "context": {"diagnostics": [], **context}}
    params = converters.get_converter().structure(raw, types.CodeActionParams)
    library = ActionRegistry.read(Folders.from_environment(), None)
    actions = [
        a for a in list_actions(documents, params, library) if wanted(a, params.context.only)
    ]
    assert all(action.edit is None for action in actions)
    return [action.command.arguments[0]["text"] for action in actions]


@pytest.mark.parametrize(
    ("where", "context", "expected"),
    [
        (span(0, 0, 0, 0), {"triggerKind": 2}, []),
        (span(3, 5, 3, 5), {"triggerKind": 2}, []),
        (span(2, 5, 2, 5), {}, [*GENERAL, "/docstring", "/annotate", "/tests", "/summarize"]),
        (span(7, 5, 7, 5), {"triggerKind": 1}, [*GENERAL, "/tests", "/summarize"]),
        (span(1, 0, 1, 0), {"triggerKind": 1}, ["/summarize"]),
        (span(0, 0, 1, 0), {"triggerKind": 2}, [*GENERAL, "/summarize"]),
        (PROBLEM["range"], {"diagnostics": [PROBLEM]}, ["/fix", "/explain"]),
        (span(2, 0, 4, 0), {"diagnostics": [PROBLEM], "only": ["quickfix"]}, ["/fix", "/explain"]),
        (span(5, 0, 5, 0), {"only": ["refactor.rewrite"]}, ["/edit", "/simplify", "/tests"]),
        (span(2, 0, 4, 0), {"only": ["source.organizeImports"]}, []),
        (span(99, 0, 99, 0), {}, []),
    ],
)
def test_actions_fit_the_place(where, context, expected):
    assert listed(where, **context) == expected


def test_a_secret_file_gets_none():
    assert listed(span(0, 0, 2, 0), name=".env") == []
