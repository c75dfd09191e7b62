import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lsprotocol import types

from deskmate.lsp.documents import Documents
from deskmate.lsp.positions import Positions
from deskmate.uris import path_of

TEXT = st.lists(
    st.sampled_from(["a", "é", "😀", "한", "\n", "\r\n", "\x0c", "\u2028"]), max_size=12
)
UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def position_after(pieces, encoding):
    *above, last = re.split("\r\n|\n", "".join(pieces))
    codec, unit = UNITS[encoding]
    return types.Position(len(above), len(last.encode(codec)) // unit)


@given(TEXT, st.sampled_from(list(UNITS)), st.data())
def test_the_servers_text_equals_the_editors(pieces, encoding, data):
    documents = Documents()
    documents.encoding = encoding
    documents.open(types.TextDocumentItem("untitled:1", "", 0, "".join(pieces)))
    changes = []
    for _ in range(4):
        start, end = sorted(data.draw(st.integers(0, len(pieces))) for _ in range(2))
        typed = data.draw(TEXT)
        where = types.Range(*(position_after(pieces[:n], encoding) for n in (start, end)))
        changes.append(types.TextDocumentContentChangePartial(where, "".join(typed)))
        pieces[start:end] = typed
    target = types.VersionedTextDocumentIdentifier(1, "untitled:1")
    documents.change(types.DidChangeTextDocumentParams(target, changes))
    assert documents.get("untitled:1").text == "".join(pieces)


@pytest.mark.parametrize("breaks", [["\n"] * 4, ["\r\n"] * 4, ["\r\n", "\n", "\r", "\r\n"]])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_typing_within_a_line(breaks, mark):
    def joined(*lines):
        return mark + "".join(map(str.__add__, lines, breaks))

    documents = Documents()
    documents.open(types.TextDocumentItem("untitled:1", "", 0, joined("a", "b", "😀cd", "e")))
    where = types.Range(types.Position(2, 2), types.Position(2, 3))
    changes = [types.TextDocumentContentChangePartial(where, "xy")]
    target = types.VersionedTextDocumentIdentifier(1, "untitled:1")
    documents.change(types.DidChangeTextDocumentParams(target, changes))
    document, lines = documents.get("untitled:1"), ["a", "b", "😀xyd", "e"]
    assert (document.text, document.lines) == (joined(*lines), lines)


@pytest.mark.parametrize(("encoding", "column"), [("utf-16", 12), ("utf-8", 16)])
def test_both_encodings_mean_the_same_character(encoding, column):
    text = 'x = "😀😀"; y = 1\r\nz'
    positions = Positions(text, encoding)
    assert positions.offset(types.Position(0, column)) == text.index("y")
    assert positions.position(text.index("y")) == types.Position(0, column)
    assert positions.offset(types.Position(0, 999)) == text.index("\r")
    assert positions.offset(types.Position(9, 0)) == len(text)


def test_a_uri_is_decoded_once():
    path = Path("/my é #1 100%/a%20b?.py")
    assert path_of(path.as_uri()) == path
    assert path_of("untitled:Untitled-1") is None
