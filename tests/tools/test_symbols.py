import pytest

from deskmate_tools.project_map import project_map
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.search.store import IndexStore
from deskmate_tools.spans import Budget
from deskmate_tools.symbols import outline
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
