import pytest

from deskmate.assistant.toolset.symbols import find_symbol
from deskmate_tools.errors import ToolError
from deskmate_tools.spans import Budget

BUDGET = Budget(200, lambda text: len(text) // 4)
CART = "class Cart:\n    @property\n    def total(self):\n        return 1\n\n\ndef pay(): ...\n"


@pytest.mark.parametrize("symbol", ["pay", "pay()", "cart.pay"])
def test_a_symbol_has_its_definition_then_its_uses_and_tests_last(codebase, write, symbol):
    write({"cart.py": CART, "app.py": "from cart import pay\ndef buy():\n    pay()\n    repay()"})
    write(
        {
            "a/tests/t.py": "import cart\ndef test_it():\n    cart.pay()",
            "README.md": "You pay here.",
        }
    )
    assert find_symbol(codebase(), BUDGET, symbol).text.split("\n") == [
        "Defined at cart.py:7: def pay(): ...",
        "Used in buy at app.py:3: pay()",
        "Used in test_it at a/tests/t.py:3: cart.pay()",
        "Used in the file at app.py:1: from cart import pay",
    ]


@pytest.mark.parametrize(
    ("path", "text", "kind"),
    [
        ("a.py", "pay = 3", "Defined"),
        ("a.lua", "function M.pay()\nend", "Defined"),
        ("a.lua", "function Cart:pay()\nend", "Defined"),
        ("a.cpp", "int Cart::pay() {\n}", "Defined"),
        ("a.js", "exports.pay = function () {\n}", "Defined"),
        ("a.kt", "fun pay() {}", "Used in the file"),
    ],
)
def test_a_symbol_is_found_by_its_own_name_in_any_language(codebase, write, path, text, kind):
    write({path: text})
    *note, found = find_symbol(codebase(), BUDGET, "pay").text.split("\n")
    assert found.startswith(f"{kind} at {path}:1:")
    assert ("By spelling alone" in "".join(note)) == (not path.endswith((".py", ".js")))


def test_a_symbol_is_looked_up_in_unsaved_text(codebase, write):
    write({"a.py": "def pay(): ..."})
    typed = codebase(unsaved={"a.py": "\ndef settle(): ..."})
    assert find_symbol(typed, BUDGET, "settle").text.startswith("Defined at a.py:2")
    assert find_symbol(typed, BUDGET, "pay").text == "Nothing in the workspace is called pay."


def test_many_uses_are_cut_aloud_and_a_non_name_is_refused(codebase, write):
    write({"a.py": "pay()\n" * 500, "z.py": "def pay(): ..."})
    found = find_symbol(codebase(), BUDGET, "pay")
    assert found.text.startswith("Defined at z.py:1")
    assert found.cut == f"Only {len(found.spans)} of the places that have pay are shown."
    with pytest.raises(ToolError, match="not a name"):
        find_symbol(codebase(), BUDGET, "+")
