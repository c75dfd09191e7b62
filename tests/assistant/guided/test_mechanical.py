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
        (
            {"a.py": 'def do_it():\n    """As do_it does."""\n# See do_it.\n'},
            "Rename do_it to run",
            "do_it",
            "run",
        ),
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
                **replaced(COMMONJS, "require('./util')", "require('./round')"),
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
