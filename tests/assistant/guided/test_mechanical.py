"""Renames, moves and deletions, which cost no model call."""

import pytest

from deskmate.errors import UsageError
from tests.support.orders import FILES, after
from tests.support.turns import says

COMMONJS = {
    "lib/add-up.js": "const { round } = require('./util')\nconst addUp = (a) => round(a)\n"
    "module.exports = addUp\n",
    "lib/util.js": "function round (n) {}\n\nfunction padLeft (s) {}\n\nmodule.exports = {\n"
    "  round,\n  padLeft,\n}\n",
    "index.js": "const addUp = require('./lib/add-up')\nconst util = require('./lib/util')\n"
    "module.exports = { addUp, pad: util.padLeft }\n",
}
MODULES = {
    "src/util.ts": "import { BASE } from './base.js';\n\nexport const SIZE = 2;\n\n"
    "/** Doubles. */\nexport function doubleIt(n: number) {\n  return n * BASE;\n}\n",
    "src/base.ts": "export const BASE = 2;\n",
    "src/index.ts": "export { doubleIt, SIZE } from './util.js';\n",
    "test/util.test.ts": "import { doubleIt } from '../src/index.js';\ndoubleIt(1);\n",
}


def replaced(files, old, new):
    return {name: text.replace(old, new) for name, text in files.items() if old in text}


@pytest.mark.parametrize(
    ("files", "request_", "old", "new"),
    [
        (FILES, "Rename ORDER_PAID to ORDER_SETTLED everywhere", "ORDER_PAID", "ORDER_SETTLED"),
        (FILES, "Can you rename `pay_order()` to `settle`?", "pay_order", "settle"),
        (FILES, "pay_order should be called settle, tests included.", "pay_order", "settle"),
        (
            FILES,
            "rename the function fire in events.py to emit and update its callers",
            "fire",
            "emit",
        ),
        (COMMONJS, "Rename padLeft to padStart", "padLeft", "padStart"),
        (COMMONJS, "Rename addUp to sumUp", "addUp", "sumUp"),
        (MODULES, "rename doubleIt -> twice", "doubleIt", "twice"),
    ],
)
async def test_a_name_is_changed_wherever_it_is_used(bench, write, files, request_, old, new):
    write(files)
    assert after(await bench.ask(request_)) == replaced(files, old, new)


@pytest.mark.parametrize(
    ("files", "request_", "expected"),
    [
        (
            {
                **FILES,
                "run.py": "from shop import events\nimport shop.events\n"
                "events.fire, shop.events.fire\n",
            },
            "Rename events.py to signals.py and fix the imports",
            {
                "shop/signals.py": FILES["shop/events.py"],
                **replaced(FILES, ".events", ".signals"),
                "run.py": "from shop import signals\nimport shop.signals\n"
                "signals.fire, shop.signals.fire\n",
            },
        ),
        (
            MODULES,
            "Move src/util.ts into src/lib/",
            {
                "src/lib/util.ts": MODULES["src/util.ts"].replace("./base", "../base"),
                **replaced(MODULES, "./util", "./lib/util"),
            },
        ),
        (
            MODULES,
            "doubleIt doesn't belong in util.ts. Move it to a new file maths.ts.",
            {
                "src/maths.ts": "import { BASE } from './base.js';\n\n/** Doubles. */\n"
                "export function doubleIt(n: number) {\n  return n * BASE;\n}\n",
                "src/util.ts": "export const SIZE = 2;\n",
                "src/index.ts": "export { SIZE } from './util.js';\n"
                "export { doubleIt } from './maths.js';\n",
            },
        ),
        (
            COMMONJS,
            "move round from util.js to lib/round.js",
            {
                "lib/round.js": "function round (n) {}\n\nmodule.exports = { round }\n",
                "lib/util.js": COMMONJS["lib/util.js"].replace(
                    "function round (n) {}", "const { round } = require('./round')"
                ),
                "lib/add-up.js": COMMONJS["lib/add-up.js"].replace("./util')", "./round')\n"),
            },
        ),
        (
            FILES,
            "Move pay_order to shop/paying.py",
            {
                "shop/paying.py": "from shop.events import ORDER_PAID, fire\n\n\n"
                "def pay_order(order):\n    fire(ORDER_PAID, order)\n",
                "shop/orders.py": "def hold_order(order):\n    order.held = True\n",
                **replaced(FILES, "shop.orders", "shop.paying"),
            },
        ),
        (
            FILES,
            "Remove the unused ORDER_SENT constant and its export",
            {
                "shop/events.py": FILES["shop/events.py"].replace('ORDER_SENT = "sent"\n', ""),
                "shop/__init__.py": 'from .events import ORDER_PAID\n\n__all__ = ["ORDER_PAID"]\n',
            },
        ),
        (
            COMMONJS,
            "We don't need addUp any more. Delete it.",
            {
                "lib/add-up.js": None,
                "index.js": "const util = require('./lib/util')\n"
                "module.exports = { pad: util.padLeft }\n",
            },
        ),
        (
            FILES,
            "Export hold_order from the package",
            {
                "shop/__init__.py": "from .events import ORDER_PAID, ORDER_SENT\n"
                "from .orders import hold_order\n\n"
                '__all__ = ["ORDER_PAID", "ORDER_SENT", "hold_order"]\n'
            },
        ),
    ],
)
async def test_imports_and_exports_follow(bench, write, files, request_, expected):
    write(files)
    turn = await bench.ask(request_)
    assert (after(turn), turn.proposal.warnings) == (expected, [])


@pytest.mark.parametrize(
    "request_",
    [
        "Remove fire from pay_order",
        "Remove the call to fire in pay_order",
        "Drop pay_order's event",
        "Rename the order parameter of pay_order to sale",
        "Move the event in pay_order to the end",
    ],
)
async def test_a_part_of_a_definition_is_never_taken_for_the_whole(bench, write, request_):
    write(FILES)
    turn = await bench.ask(request_, says("def pay_order(order):\n    pass"))
    assert after(turn) == replaced(FILES, "    fire(ORDER_PAID, order)", "    pass")


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ("Rename events.py to orders.py", "exists already"),
        ("Rename pay_order to hold_order", "has a `hold_order` already"),
        ("Move fire to ../away.py", "outside the workspace"),
        ("Delete shop/events.py", "unsaved text"),
    ],
)
async def test_what_cannot_be_done_is_refused_and_proposes_nothing(bench, write, request_, cause):
    write(FILES)
    with pytest.raises(UsageError, match=cause):
        await bench.ask(request_, unsaved={"shop/events.py": FILES["shop/events.py"] + "# typed\n"})
    assert not bench.assistant.pending


@pytest.mark.parametrize(
    ("name", "before", "request_", "expected"),
    [
        ("a.py", "def wait(): ...\ndef get(wait=5):\n    return wait\nwait()\n",
         "Rename wait to pause",
         "def pause(): ...\ndef get(wait=5):\n    return wait\npause()\n"),
        ("a.js", "const maxSize = 1\nsend({ maxSize }, (maxSize) => maxSize)\n",
         "Rename maxSize to limit",
         "const limit = 1\nsend({ maxSize: limit }, (maxSize) => maxSize)\n"),
        ("a.py", "class A:\n    def to_dict(s): ...\nclass B:\n    def to_dict(s): ...\n"
         "b.to_dict()\n",
         "Rename A.to_dict to as_map",
         "class A:\n    def as_map(s): ...\nclass B:\n    def to_dict(s): ...\nb.to_dict()\n"),
        ("a.py", "class A:\n    def to_dict(s): ...\nclass B(A):\n    def to_dict(s): ...\n"
         "B().to_dict()\n",
         "Rename A.to_dict to as_map",
         "class A:\n    def as_map(s): ...\nclass B(A):\n    def as_map(s): ...\nB().as_map()\n"),
        ("a.py", "def a_1(): ...\ndef b_1(): ...\n", "Rename a_1 to a_2 and b_1 to b_2",
         "def a_2(): ...\ndef b_2(): ...\n"),
        ("backup.py", "def backup(): ...\n\n\nprint(1)\n", "Delete the function backup",
         "print(1)\n"),
        ("a.py", "import os; SETTING = 1\nos.sep\n", "Delete SETTING", "import os\nos.sep\n"),
        ("a.js", "const A_B = 1; run() // c\n", "Delete A_B", "run() // c\n"),
        ("a.py", "x = 1\n@overload\ndef f_1(a): ...\ndef f_1(): ...\n", "Delete f_1", "x = 1\n"),
    ],
)  # fmt: skip
async def test_only_what_is_meant_changes(bench, write, name, before, request_, expected):
    write({name: before})
    assert after(await bench.ask(request_)) == {name: expected}


async def test_a_use_among_other_code_is_a_warning_and_stays(bench, write):
    write({"legacy.js": "", "app.js": "app.use('/x', auth, require('./legacy'))\n"})
    turn = await bench.ask("Delete legacy.js")
    assert (after(turn), turn.proposal.warnings[0][:9]) == ({"legacy.js": None}, "app.js:1:")


@pytest.mark.parametrize(
    "request_", ["Remove events.py from NOTES.md", "Remove pay_order from NOTES.md"]
)
async def test_removing_a_mention_deletes_nothing(bench, write, request_):
    write({**FILES, "NOTES.md": "events.py pay_order\nMore\n"})
    assert after(await bench.ask(request_, says("More"))) == {"NOTES.md": "More\n"}


async def test_a_wish_for_a_better_name_is_no_name(bench, write):
    write({"a.py": "def do_it(): ...\ndo_it()\n"})
    turn = await bench.ask("Rename do_it to something clearer", says("def save_all(): ..."))
    assert after(turn) == {"a.py": "def save_all(): ...\nsave_all()\n"}


@pytest.mark.parametrize(
    ("other", "request_", "cause"),
    [
        ("", "Move slug_of to b.py", "import each other"),
        ("SEP = '/'\n", "Move slug_of to b.py", "has another of that name"),
        (
            "from json import load\nfrom a import slug_of\nload\n",
            "Rename slug_of to load",
            "clash at b.py:3",
        ),
    ],
)
async def test_a_change_that_could_not_work_is_refused(bench, write, other, request_, cause):
    write({"a.py": "SEP = '-'\ndef slug_of():\n    return SEP\nslug_of()\n", "b.py": other})
    with pytest.raises(UsageError, match=cause):
        await bench.ask(request_)


async def test_a_moved_constant_comes_before_its_use(bench, write):
    write(
        {
            "a.ts": "export const MAX_N = 1\n",
            "b.ts": "import { MAX_N } from './a'\nconst TWICE = MAX_N * 2\n",
        }
    )
    moved = after(await bench.ask("Move MAX_N to b.ts"))["b.ts"]
    assert moved == "export const MAX_N = 1\n\nconst TWICE = MAX_N * 2\n"


NESTED = {"app/ui/old.py": "X = 1\n", "app/run.py": "from app.ui.old import X\n"}


@pytest.mark.parametrize(
    "request_",
    [
        "Rename ui/old.py to ui/new.py",
        "ui/old.py should be called new.py. Rename it with care.",
        "old.py has a poor name, so rename it to new.py and change the code that loads it.",
        "old.py -> app/ui/new.py",
    ],
)
async def test_a_file_stays_in_its_folder_and_nothing_else_is_edited(bench, write, request_):
    write(NESTED)
    assert after(await bench.ask(request_)) == {
        "app/ui/new.py": "X = 1\n",
        "app/run.py": "from app.ui.new import X\n",
    }


@pytest.mark.parametrize(
    "request_", ["orders.pay_order -> settle, thanks", "pay_order is vague. Call it settle."]
)
async def test_a_rename_needs_no_verb_of_that_name(bench, write, request_):
    write(FILES)
    assert after(await bench.ask(request_)) == replaced(FILES, "pay_order", "settle")


async def test_a_name_that_is_picked_off_a_require_is_renamed(bench, write):
    user = "var padLeft = require('./util').padLeft;\npadLeft('a');\n"
    write({"util.js": "exports.padLeft = function padLeft(s) {};\n", "main.js": user})
    turn = await bench.ask("Rename padLeft to padStart")
    after = {file.path: file.after for file in turn.proposal.files}
    assert (after["main.js"], turn.proposal.warnings) == (user.replace(".padLeft", ".padStart"), [])
