import pytest

from deskmate.assistant.turn.request import Focus
from tests.support.turns import chooses, says

SOURCE = "def get(key):\n    return key\n\n\ndef handle():\n    return get(1)\n"


@pytest.fixture(autouse=True)
def files(write):
    write({"api.py": SOURCE, "README.md": "Hi\n"})


def after(turn):
    return {file.path: file.after for file in turn.proposal.files}


async def test_a_rename_reaches_real_uses_and_nothing_else(bench, write):
    app = "import api, os\nfrom api import get\nget(api.get(os.environ.get('/get')))  # get it\n"
    write({"app.py": app, "other.py": "get = 1\n"})
    turn = await bench.ask("Rename get to fetch", chooses("rename get fetch"))
    assert after(turn) == {
        "api.py": SOURCE.replace("get", "fetch"),
        "app.py": app.replace("get", "fetch", 3),
    }
    assert turn.notices[0].endswith("types cannot tell: app.py:3.")


async def test_a_small_model_writes_a_new_file_without_a_tool(bench):
    turn = await bench.ask(
        "Create a/new.py with the time",
        chooses("create a/new.py"),
        says("```python\nx = time.time()\n```"),
    )
    assert after(turn) == {"a/new.py": "import time\n\n\nx = time.time()\n"}


async def test_a_new_test_does_not_take_the_name_of_an_old_one(bench, write):
    old = "from api import get\n\n\ndef test_get():\n    assert get(1)\n"
    write({"test_api.py": old})
    turn = await bench.ask("/tests get", says("def test_get():\n    assert get(2) == 2"))
    assert after(turn) == {"test_api.py": f"{old}\n\ndef test_get_2():\n    assert get(2) == 2\n"}


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        ("Change this function to call get twice", "change ?"),
        ("Use get in handle", "change handle"),
    ],
)
async def test_the_function_that_is_meant_is_edited(bench, root, text, choice):
    focus = Focus("api.py", root / "api.py", cursor=6)
    turn = await bench.ask(
        text, chooses(choice), says("def handle():\n    return get(2)"), focus=focus
    )
    assert after(turn) == {"api.py": SOURCE.replace("1", "2")}


async def test_callers_that_would_break_are_updated_unasked(bench):
    replies = says("def get(key, n):\n    return key"), says("def handle():\n    return get(1, 5)")
    turn = await bench.ask("Add n to get", chooses("change get"), *replies)
    assert "get(1, 5)" in after(turn)["api.py"]


@pytest.mark.parametrize(
    ("name", "text", "source", "focus", "reply", "expected"),
    [
        ("a.ts", "/annotate", "const f = (a) => a;\n", {}, "const f = (a: any): any => a;", None),
        ("a.ts", "/annotate", "const f = a => {\n};\n", {}, "const f = (a: any): any => {",
         "const f = (a: any): any => {\n};\n"),
        ("a.js", "/edit x", "  a();\n  b(); // c\n", {"lines": (1, 2), "columns": (0, 6)},
         "b();\na();", "  b();\n  a(); // c\n"),
        ("a.py", "/edit README.md is wrong", "a = 1\n", {}, "a = 2", None),
        ("a.py", "/edit x", "class A:\n    def m(s): ...\n", {"lines": (2, 2)},
         "class A:\n    def m(s): 1", "class A:\n    def m(s): 1\n"),
        ("a.py", "/edit x", 'def f():\n    "A function that is."\n    return 1\n', {},
         "def f():\n    # c\n    return 2",
         'def f():\n    "A function that is."\n    # c\n    return 2\n'),
        ("a.md", "/edit x", "Guide\n", {}, "Here is the guide.", None),
    ],
)  # fmt: skip
async def test_a_reply_lands_where_it_belongs(
    bench, write, root, name, text, source, focus, reply, expected
):
    write({name: source})
    turn = await bench.ask(text, says(reply), focus=Focus(name, root / name, cursor=1, **focus))
    assert after(turn) == {name: expected or f"{reply}\n"}
