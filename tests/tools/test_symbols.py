import pytest

from deskmate_tools.errors import ToolError
from deskmate_tools.project_map import project_map
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.search.store import IndexStore
from deskmate_tools.spans import Budget
from deskmate_tools.symbols import find_symbol, outline
from deskmate_tools.workspace import Workspace

BUDGET = Budget(200, lambda text: len(text) // 4)
CART = "class Cart:\n    @property\n    def total(self):\n        return 1\n\n\ndef pay(): ...\n"


@pytest.fixture
def searcher(root, folders):
    def searcher(unsaved=None):
        buffers = {root / name: text for name, text in (unsaved or {}).items()}
        return Searcher(Workspace(root, buffers), IndexStore(root, folders.indexes))

    return searcher


@pytest.mark.parametrize(
    ("path", "text", "shown"),
    [
        ("a.py", CART, "a.py\n1: class Cart:\n3:     def total(self):\n7: def pay(): ..."),
        ("a.md", "\ufeff# Café\r\ntext\r\n## Menu\r\n", "a.md\n1: # Café\n3: ## Menu"),
        ("a.py", "x = 1", "a.py has no definitions or headings."),
        ("a.kt", "fun pay() {}", "a.kt is in a language that has no outline. Read it instead."),
    ],
)
def test_an_outline_has_definitions_or_headings(root, write, path, text, shown):
    write({path: text})
    assert outline(Workspace(root), BUDGET, path).text == shown


def test_a_long_outline_keeps_the_outer_definitions(root, write):
    methods = "".join(f"    def method_{n}(self): ...\n" for n in range(99))
    write({"a.py": f"class First:\n{methods}class Last:\n{methods}"})
    found = outline(Workspace(root), BUDGET, "a.py")
    assert "101: class Last:" in found.text
    assert found.cut == f"{200 - len(found.spans)} of the 200 definitions in a.py were left out."


@pytest.mark.parametrize("symbol", ["pay", "pay()", "cart.pay"])
def test_a_symbol_has_its_definition_then_its_uses_and_tests_last(searcher, write, symbol):
    write({"cart.py": CART, "app.py": "from cart import pay\ndef buy():\n    pay()\n    repay()"})
    write({"a/tests/t.py": "def test_it():\n    pay()", "README.md": "You pay here."})
    assert find_symbol(searcher(), BUDGET, symbol).text.split("\n") == [
        "Defined at cart.py:7: def pay(): ...",
        "Used in buy at app.py:3: pay()",
        "Used in test_it at a/tests/t.py:2: pay()",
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
def test_a_symbol_is_found_by_its_own_name_in_any_language(searcher, write, path, text, kind):
    write({path: text})
    assert find_symbol(searcher(), BUDGET, "pay").text.startswith(f"{kind} at {path}:1:")


def test_a_symbol_is_looked_up_in_unsaved_text(searcher, write):
    write({"a.py": "def pay(): ..."})
    typed = searcher({"a.py": "\ndef settle(): ..."})
    assert find_symbol(typed, BUDGET, "settle").text.startswith("Defined at a.py:2")
    assert find_symbol(typed, BUDGET, "pay").text == "Nothing in the workspace is called pay."


def test_many_uses_are_cut_aloud_and_a_non_name_is_refused(searcher, write):
    write({"a.py": "pay()\n" * 500, "z.py": "def pay(): ..."})
    found = find_symbol(searcher(), BUDGET, "pay")
    assert found.text.startswith("Defined at z.py:1")
    assert found.cut == f"Only {len(found.spans)} of the places that have pay are shown."
    with pytest.raises(ToolError, match="not a name"):
        find_symbol(searcher(), BUDGET, "+")


def test_the_map_has_the_introduction_and_ranks_files_by_their_importers(searcher, write):
    write({"README.md": "[![CI](http://x/ci.svg)](http://x)\r\n# Café\r\nSells <b>hats</b>.\r\n"})
    write({"shop/a.py": "import shop.cart\n" + CART, "shop/b.py": "from shop import cart"})
    write({"shop/cart.py": CART, "tests/test_cart.py": CART * 9, ".github/ci.yml": ""})
    text = project_map(searcher(), BUDGET).text
    assert text.split("\n")[:4] == [
        "- Folders: `shop/`, `tests/`",
        "- Main files, and what they define:",
        "  - `shop/cart.py`: Cart, pay",
        "  - `shop/a.py`: Cart, pay",
    ]
    assert text.endswith("README.md:2-3\n```\n# Café\nSells hats.\n```")
    assert "test_cart" not in text


def test_the_map_fits_its_budget_and_needs_no_readme(searcher, write):
    assert project_map(searcher(), BUDGET).text.startswith("- Main files")
    write({f"package/{'long_name_' * 5}{n}.py": CART for n in range(30)})
    write({"README": "All about hats.\n" * 500})
    assert BUDGET.count(project_map(searcher(), BUDGET).text) <= BUDGET.tokens
