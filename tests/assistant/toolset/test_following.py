import pytest

from deskmate.assistant.toolset.following import follow_calls
from deskmate.assistant.toolset.frames import stops_in
from deskmate_tools.project_map import project_map
from deskmate_tools.search.excerpts import excerpts
from deskmate_tools.spans import Budget
from deskmate_tools.traces import read_trace

BUDGET = Budget(900, lambda text: len(text) // 4)
FILLED = "x\n" * 30


@pytest.mark.parametrize(
    ("files", "trace", "stops", "error"),
    [
        (
            ["app/cart.py", "main.py", "decoder.py"],
            'Traceback (most recent call last):\n  File "/srv/main.py", line 3, in x\n    go()\n'
            '  File "C:\\my work\\app\\cart.py", line 7, in x\n    load()\n'
            '  File "/usr/lib/python3.11/json/decoder.py", line 9, in x\n    y\nOops: bad',
            [("app/cart.py", 7), ("main.py", 3)], "Oops: bad",
        ),
        (
            ["src/shop/cart.py"],
            '  File "/v/lib/python3.12/site-packages/shop/cart.py", line 4, in x\nKeyError: 1',
            [("src/shop/cart.py", 4)], "KeyError: 1",
        ),
        (
            ["lib/a.js", "index.js"],
            "TypeError: no\n    at Cart.x [as y] (/home/my app/lib/a.js:4:12)\n"
            "    at z (/app/node_modules/b/index.js:2:1)\n    at file:///app/index.js:9:1",
            [("lib/a.js", 4), ("index.js", 9)], "TypeError: no",
        ),
        (
            ["cart/total.go", "main.go"],
            "panic: index out of range\n\ngoroutine 1 [running]:\nshop/cart.Total(...)\n"
            "\t/go/shop/cart/total.go:12\nmain.main()\n\t/go/shop/main.go:8 +0x1d\nexit status 2",
            [("cart/total.go", 12), ("main.go", 8)], "panic: index out of range",
        ),
        (
            ["src/lib.rs", "src/main.rs"],
            "thread 'main' panicked at src/lib.rs:5:10:\nattempt to divide by zero\n"
            "stack backtrace:\n   1: shop::main\n             at ./src/main.rs:3:5",
            [("src/lib.rs", 5), ("src/main.rs", 3)], "attempt to divide by zero",
        ),
        (
            ["src/main/java/com/a/Cart.java", "src/main/java/com/a/App.java", "com/b/Cart.java"],
            'Exception in thread "main" java.lang.RuntimeException: outer\n'
            "\tat com.a.App.main(App.java:6)\nCaused by: java.lang.NullPointerException\n"
            "\tat java.base/java.util.Objects.requireNonNull(Objects.java:2)\n"
            "\tat com.a.Cart$Line.total(Cart.java:21)",
            [("src/main/java/com/a/Cart.java", 21), ("src/main/java/com/a/App.java", 6)],
            "java.lang.NullPointerException",
        ),
        (
            ["a.py"],
            'web-1  |   File "/app/a.py", line 2, in x\nweb-1  | KeyError: 1\n'
            "web-1  | Traceback (most recent call last):\n"
            'web-1  |   File "/app/a.py", line 5, in x\nweb-1  |     go()\nweb-1  | app.Gone: 1',
            [("a.py", 5), ("a.py", 2)], "app.Gone: 1",
        ),
        (
            ["src/(shop)/page.tsx", "src/a.ts"],
            "Error: no\n    at Page (/app/src/(shop)/page.tsx:12:5)\n"
            "    at http://localhost:5173/src/a.ts?t=1:3:4",
            [("src/(shop)/page.tsx", 12), ("src/a.ts", 3)], "Error: no",
        ),
        (["a.py"], '  File "a.py", line 99999, in x\nValueError', [], "ValueError"),
    ],
)  # fmt: skip
def test_frames_lead_to_the_workspaces_own_lines(codebase, files, trace, stops, error):
    found = stops_in(codebase(dict.fromkeys(files, FILLED)), trace)
    assert ([(each.path, each.line) for each in found], read_trace(trace).error) == (stops, error)


def test_a_frame_follows_its_quoted_line_and_never_enters_a_secret(codebase):
    code = codebase({"a.py": "\n\n\nboom()\n", "secrets.yaml": FILLED})
    trace = '  File "a.py", line 1, in f\n    boom()\n  File "secrets.yaml", line 2\n'
    assert [(each.path, each.line) for each in stops_in(code, trace)] == [("a.py", 4)]


def test_a_failed_assertion_leads_to_what_it_tests(codebase):
    test = "from cart import total\n\n\ndef test_total():\n    assert total() == 2\n"
    code = codebase({"cart.py": "def total():\n    return 1\n", "tests/test_c.py": test})
    stops = stops_in(code, "E       assert 1 == 2\n\ntests/test_c.py:5: AssertionError")
    assert [(each.path, each.line) for each in stops] == [("cart.py", 1), ("tests/test_c.py", 5)]


@pytest.mark.parametrize(
    ("files", "chain"),
    [
        (
            {
                "a.py": "import os\nfrom b import Store, walk\n\n\ndef start(hook):\n"
                "    os.walk(hook())\n    s = Store()\n    s.save({}.get(1))\n",
                "b.py": 'class Base:\n    def flush(self):\n        """Writes it. Slowly."""\n\n\n'
                "class Store(Base):\n    def save(self, x):\n        self.flush()\n\n"
                "    def get(self): ...\n\n\ndef walk(): ...\n",
                "c.py": "def hook(): ...\n",
            },
            ["- `start` (a.py:5)", "  - `Store` (b.py:6)", "  - `Store.save` (b.py:7)",
             "    - `Base.flush` (b.py:2): Writes it."],
        ),
        (
            {
                "a.js": "const scan = require('./scan')\nfunction start () {\n  scan()\n}\n",
                "scan.js": "// Reads it.\nmodule.exports = function () {\n  module.x(start)\n}\n",
            },
            ["- `start` (a.js:2)", "  - `module.exports` (scan.js:2): Reads it."],
        ),
        (
            {
                "a.go": "package a\nfunc start() {\n\tsave(load())\n}\n",
                "b.go": "package a\nfunc save(x int) {\n}\nfunc load() int {\n\treturn 1\n}\n",
            },
            ["- `start` (a.go:2)", "  - `load` (b.go:4)", "  - `save` (b.go:2)"],
        ),
    ],
)  # fmt: skip
def test_the_chain_has_the_real_calls_and_no_namesakes(codebase, files, chain):
    code = codebase(files)
    shown = follow_calls(code, BUDGET, code.outlines.called("start()")[0]).text
    assert shown.partition("listed once:\n")[2].split("\n") == chain


@pytest.mark.parametrize(
    ("files", "question"),
    [
        (
            {"net.py": "from conf import WAIT\n\n\ndef fetch(timeout=WAIT): ...\n",
             "conf.py": "import base\nWAIT = base.LONG\n", "base.py": "LONG = 47\n"},
            "What timeout does fetch use?",
        ),
        (
            {"a.ts": "import { SOON } from './b'\nexport function poll(delay = SOON) {\n}\n",
             "b.ts": "export const SOON = 47\n"},
            "What delay has poll?",
        ),
    ],
)  # fmt: skip
def test_search_adds_the_constants_on_its_best_lines(codebase, files, question):
    found = codebase(files).searcher
    results = found.search(question)
    results.hits[:] = [hit for hit in results.hits if hit.path == next(iter(files))][:1]
    assert "= 47" in excerpts(found, BUDGET, results).text


def test_the_map_names_the_entry_points(codebase):
    files = {"pyproject.toml": '[project.scripts]\nshop = "shop.cli:run"', "package.json": "[1"}
    text = project_map(
        codebase(files | {"shop/__main__.py": "def run(): ..."}).searcher, BUDGET
    ).text
    assert "the command `shop` runs `shop.cli:run`; `shop/__main__.py` is run" in text
