import pytest

from deskmate.edits.replacing import replaced

BODY = "def f(x):\n    if x:\n        g()\n    return x\n"


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        (BODY, "g()", "g()\n        h()", BODY.replace("g()", "g()\n        h()")),
        (BODY, "g()", "g()\nh()", BODY.replace("g()", "g()\n        h()")),
        (BODY, "return x", "return x\n\n\ndef h():\n    pass", f"{BODY}\n\ndef h():\n    pass\n"),
        (BODY, "if x:\n    g()", "if not x:\n    g()", BODY.replace("if", "if not")),
        (BODY, "    return x", "", BODY.removesuffix("    return x\n")),
        (BODY, "    if x:\r\n        g()\r\n", "", "def f(x):\n    return x\n"),
        ("if x:\n\tg()\n", "\tg()", "    h()", "if x:\n\th()\n"),
        (
            BODY,
            "  if x:\n      g()",
            "  h()\n  if x:\n      g()",
            BODY.replace("    if", "    h()\n    if"),
        ),
        ("if x:\n\tg()\n", "\tg()", "  g()", "if x:\n  g()\n"),
        ("x = 1\nx = 10\n", "x = 1", "x = 2", "x = 2\nx = 10\n"),
    ],
)
def test_a_quote_is_replaced_as_its_author_meant(text, old, new, expected):
    assert replaced("a.py", text.splitlines(), old, new, every=False) == expected.splitlines()


def test_a_word_that_goes_everywhere_joins_no_lines():
    lines = ["TODO", "ship it TODO", "next"]
    assert replaced("a.txt", lines, "TODO", "", every=True) == ["", "ship it ", "next"]
