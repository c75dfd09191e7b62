"""What is made of the model's text."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskmate.completion.prediction import LEAST_LIKELY, Prediction
from deskmate.engine.messages import Piece
from tests.support.cursors import cursor_in


def verdict(marked, *pieces, name="a.py", is_whole=True, least=LEAST_LIKELY, at=None):
    path = Path(name).resolve()
    prediction = Prediction(cursor_in(marked, path))
    for piece in pieces:
        prediction.add(Piece(*piece) if isinstance(piece, tuple) else Piece(piece, 1))
    prediction.is_whole = is_whole
    return prediction.verdict(cursor_in(at or marked, path), least)


@pytest.mark.parametrize(
    ("text", "written", "shown"),
    [
        ("x = ¦\n", "a + b\ny = 2\n", "a + b"),
        ("x = ¦\n", "a + b\r\ny = 2", "a + b"),
        ("print(¦)\n", "total)\n", "total"),
        ("print(¦)\n", "len(items))\n", "len(items)"),
        ("print(¦)\n", "len(items)", "len(items)"),
        ('print("¦")\n', 'a (b")\n', "a (b"),
        ("print('¦')\n", "hello')", "hello"),
        ("print(f'{¦}')\n", "name}')", "name"),
        ("def add(¦)\n", "a, b):\n    return a + b\n", "a, b"),
        ("def add(¦):\n", "a, b):\n", "a, b"),
        ("x = [f(¦)]\n", "1)]\n", "1"),
        ("x = f(¦, limit=3)\n", "items, limit=3)\n", "items"),
        ("x = ¦ + tax\n", "price", "price"),
        ("x = ¦tax\n", "price + ", "price + "),
        ("x = ¦;\n", "a + b;\n", "a + b"),
        ("x = f(\n    a, ¦\n)\n", "b)\n", "b"),
        ("x = f(\n    a, ¦\ny = 1\n", "b)\n", "b)"),
        ("x = f(a)¦\n", ")\n", ""),
        ("x = f(¦)\n", "{\n  a: 1})\n", ""),
        ("x = f(¦)\n", ")\n", ""),
        ('print(f"Hi {¦}")\n', 'name}!")\n', "name"),
        ('x = r"(¦)"\n', '(a|b)+)-x"\n', "(a|b)+"),
        ("x = f(¦\n)\n", "g(1))\n", "g(1)"),
        ("x = [¦\n    1,\n]\n", "2]\n", "2"),
        ("x = f(¦\n    a, b)\n", "a, b)\n", ""),
        ("    x = f(¦\n)\n", "a)\n", "a)"),
        ('x = f("¦\ny = 1\n', 'a")\n', 'a")'),
        ('''    """Does¦\n    """\n''', ''' it."""\n''', " it."),
        ("def load¦():\n", "_all(path):\n", "_all"),
        ("foo¦(a, b)\n", "_bar(a, c)\n", "_bar"),
        ("foo(¦a, b)\n", "x, y", ""),
        ("a = ¦x\n", "max(y, 1) + ", "max(y, 1) + "),
        ("# don't (¦\n", "ever)\n", "ever)"),
        ("a = 1\n¦\nb = 2\n", "b = 2\n", ""),
        ("a = 1\nb ¦\n\nb = 2\n", "= 2\n", ""),
        ("a = 1\n¦\n", "a = 1\n", ""),
        ("x = ¦\n", "   \n\n", ""),
        ("x = 1¦\n", "\ny = 2\n", ""),
        ("x = ¦\n", "foo.bar." * 9 + "\n", ""),
        ("x = ¦\n", "[0, 0, 0, 0, 0, 0]\n", "[0, 0, 0, 0, 0, 0]"),
        ("def f(a):\n    ¦\n\ndef g(): pass\n", "b = a\n\n    return b\n\ndef h():\n",
         "b = a\n\n    return b"),
        ("def f(a):\n¦\n", "    b = a\n    return b\nf(1)\n", "    b = a\n    return b"),
        ("def f(a):¦\n", "\n    b = a\n    return b\nf(1)\n", "\n    b = a\n    return b"),
        ("def f(a):\n\t¦\n", "if a:\n\t\treturn [\n1]\n\treturn 2",
         "if a:\n\t\treturn [\n1]\n\treturn 2"),
        ("def f(a):\n    ¦\n    return a\n", "a += 1\n    a *= 2\n", "a += 1"),
        ("def f(a):\n    a += 1\n    ¦\n", "a *= 2\n    return a\n", "a *= 2"),
        ("def f(a):\n    ¦\n", "a += 1\n" + "    a *= 2\n" * 9, "a += 1\n    a *= 2"),
    ],
)  # fmt: skip
def test_python(text, written, shown):
    assert verdict(text, written).suggestion == shown


@pytest.mark.parametrize(
    ("text", "written", "shown"),
    [
        ("function f() {\n  ¦\n}\n", "if (a) {\n    b();\n  }\n  c();\n}\n",
         "if (a) {\n    b();\n  }\n  c();"),
        ("function f() {¦\n", "\n  b();\n}\nf();\n", "\n  b();\n}"),
        ("function f() {¦\n}\n", "\n  b();\n}\n", "\n  b();"),
        ("function f() {\n  b();\n¦\n}\n", "}\n", ""),
        ("if (a) {\n  if (b) {\n    c();\n  ¦\n}\n", "}\n}\n", "}"),
        ("const a = `Hi ${¦}`;\n", "name}!`;\n", "name"),
        ("useState<¦>()\n", 'Map<A, B>>("");\n', "Map<A, B>"),
        ("let x = ¦;\n", "5; // five\n", "5"),
        ("if (a) {¦\n}\n", " return 1; }\n", " return 1;"),
        ("const a = f(¦);\n", "b); // it's so\n", "b"),
        ("const a = `¦`;\n", "x${y}`;\n", "x${y}"),
    ],
)  # fmt: skip
def test_javascript(text, written, shown):
    assert verdict(text, written, name="a.js").suggestion == shown


def test_a_line_is_final_as_soon_as_it_is_whole():
    assert not verdict("x = ¦", "a + b", is_whole=False).is_final
    assert verdict("x = ¦", "a + b", is_whole=False).suggestion == ""
    assert verdict("x = ¦", "a + b\n", is_whole=False).is_final


def test_a_body_that_is_cut_short_ends_after_a_whole_statement():
    written = "b = a\n    c = b\n    if c:\n        d = f(\n"
    so_far = verdict("def f(a):\n    ¦", written, is_whole=False)
    assert (so_far.suggestion, so_far.is_final) == ("b = a\n    c = b", False)


@pytest.mark.parametrize("typed", ["b", "b = a", "b = a\n    ", "b = a\n    c = b"])
def test_a_body_stays_whole_while_it_is_typed(typed):
    body = "b = a\n    c = b\n    return c"
    shown = verdict("def f(a):\n    ¦", body, at=f"def f(a):\n    {typed}¦").suggestion
    assert typed + shown == body


def test_a_guess_is_shown_only_when_asked_for():
    pieces = ("price", 0.2), (" * 2", 0.1), ("\n", 0.9)
    silent = verdict("x = ¦", *pieces)
    assert (silent.suggestion, silent.is_final) == ("", True)
    assert "unsure" in silent.reason
    assert verdict("x = ¦", *pieces, least=0).suggestion == "price * 2"
    assert verdict("x = ¦", *pieces[:2], is_whole=False).is_final


def test_typing_past_the_doubtful_part_shows_the_rest():
    pieces = ("price", 0.01), (" * 2", 0.9), ("\n", 0.9)
    assert verdict("x = ¦", *pieces, at="x = price¦").suggestion == " * 2"
    assert verdict("x = ¦", *pieces, at="x = pr¦") is None


def test_a_body_ends_before_its_first_doubtful_line():
    pieces = "b = a\n    ", "c = b\n    ", ("return", 0.01), " c\n"
    assert verdict("def f(a):\n    ¦", *pieces).suggestion == "b = a\n    c = b"


CODE = st.text("ab (){}[]\"'\\#:,\t\n", max_size=25)


@given(CODE, CODE, CODE)
def test_any_suggestion_is_a_start_of_what_the_model_wrote(before, after, written):
    shown = verdict(f"{before}¦{after}", written).suggestion
    assert written.startswith(shown)
    assert shown.strip() or not shown
