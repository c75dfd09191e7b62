import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import watchfiles
from hypothesis import given
from hypothesis import strategies as st

from deskmate_tools import workspace as workspace_module
from deskmate_tools.search import index as index_module
from deskmate_tools.search import upkeep as upkeep_module
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.search.store import IndexStore
from deskmate_tools.search.upkeep import Upkeep
from deskmate_tools.watcher import Watcher
from deskmate_tools.workspace import Workspace
from tests.support.waiting import until


class Watched:
    """A store with a watcher, searched as a server does it."""

    def __init__(self, root, folder):
        self.root, self.store, self.warnings = root, IndexStore(root, folder), []

    async def start(self):
        self.store.watcher = Watcher(lambda: Workspace(self.root), bool, self.warnings.append)
        self.store.watcher.start()
        await until(lambda: self.store.watcher.listing or self.warnings)

    def paths(self, query, unsaved=None):
        buffers = {self.root / name: text for name, text in (unsaved or {}).items()}
        workspace = Workspace(self.root, buffers, on_disk=self.store.watcher.listing)
        return sorted({hit.path for hit in Searcher(workspace, self.store).search(query).hits})

    async def finds(self, query, *paths):
        """Through the watcher: without a listing, a search would look at every file itself."""
        watcher, expected = self.store.watcher, sorted(paths)
        await until(lambda: watcher.listing == Workspace(self.root).listing, 10)
        await until(lambda: watcher.listing and self.paths(query) == expected, 10)


@pytest.fixture
def watched(root, folders, write):
    write({"top.txt": "pear", "src/a.txt": "apple", "src/deep/b.txt": "apple"})
    watched = Watched(root, folders.indexes)
    yield watched
    if watched.store.watcher:
        watched.store.watcher.close()


def put(root, name, text="melon"):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text)


def save_atomically(root):
    put(root, "src/a.txt.tmp", "apple melon")
    (root / "src/a.txt.tmp").replace(root / "src/a.txt")


def replace_folder(root):
    shutil.rmtree(root / "src")
    put(root, "src/a.txt", "apple")
    put(root, "src/deep/b.txt", "apple")


def replace_workspace(root):
    shutil.copytree(root, root.with_name("copy"))
    root.rename(root.with_name("old"))
    root.with_name("copy").rename(root)


A, B = "src/a.txt", "src/deep/b.txt"
CHANGES = {
    "save": (lambda root: put(root, A), [B]),
    "atomic save": (save_atomically, [A, B]),
    "new file": (lambda root: put(root, "c.txt", "apple"), [A, B, "c.txt"]),
    "new folder": (lambda root: put(root, "x/y/c.txt", "apple"), [A, B, "x/y/c.txt"]),
    "rename": (lambda root: (root / A).rename(root / "c.txt"), [B, "c.txt"]),
    "renamed folder": (lambda root: (root / "src/deep").rename(root / "x"), [A, "x/b.txt"]),
    "delete": (lambda root: (root / A).unlink(), [B]),
    "deleted folder": (lambda root: shutil.rmtree(root / "src/deep"), [A]),
    "replaced folder": (replace_folder, [A, B]),
    "replaced workspace": (replace_workspace, [A, B]),
    "gitignored": (lambda root: put(root, ".gitignore", "deep/"), [A]),
    "hidden": (lambda root: put(root, "src/.deskmateignore", "a.txt"), [B]),
    "many files": (lambda root: [put(root, f"{n}.txt", "fig") for n in range(60)], [A, B]),
    "a name that is not UTF-8": (lambda root: put(root, os.fsdecode(b"\xff"), "apple"), [A, B]),
}


@pytest.mark.parametrize("name", CHANGES)
async def test_search_follows_a_change_and_the_saves_after_it(watched, root, name):
    change, holders = CHANGES[name]
    await watched.start()
    await watched.finds("apple", A, B)
    change(root)
    await watched.finds("apple", *holders)
    for word in ("quince", "banana"):  # the first may still be caught by a walk
        for path in holders:
            put(root, path, word)
        await watched.finds(word, *holders)
    assert watched.warnings == []


async def test_search_follows_a_branch_switch(watched, root, git, commit):
    commit({})
    git("switch", "--create", "other")
    (root / B).unlink()
    commit({A: "melon", "src/deep/c.txt": "apple"})
    await watched.start()
    await watched.finds("apple", "src/deep/c.txt")
    git("switch", "main")
    await watched.finds("apple", A, B)
    for word in ("quince", "banana"):
        put(root, B, word)
        await watched.finds(word, B)


async def test_search_follows_the_rules_that_only_this_clone_has(watched, root, commit):
    commit({})
    put(root, ".git/info/exclude", "")
    await watched.start()
    await watched.finds("apple", A, B)
    put(root, ".git/info/exclude", "deep/")
    await watched.finds("apple", A)


async def test_a_watched_search_looks_only_at_what_changed(watched, root, monkeypatch):
    await watched.start()
    await watched.finds("apple", A, B)
    looked, stamp = set(), index_module._stamp
    monkeypatch.setattr(index_module, "_stamp", lambda file: looked.add(file) or stamp(file))
    put(root, A)
    await watched.finds("melon", A)
    assert looked == {f"{root}/{A}"}


async def test_unsaved_text_is_searched_and_never_stored(watched, folders):
    await watched.start()
    assert watched.paths("melon", {A: "melon", "new.txt": "melon"}) == ["new.txt", A]
    assert watched.paths("apple", {A: "melon"}) == [B]
    assert (watched.paths("melon"), watched.paths("apple")) == ([], [A, B])
    assert not any(b"melon" in file.read_bytes() for file in folders.indexes.iterdir())


@pytest.mark.parametrize("name", ["x" * 300, os.fsdecode(b"\xff.txt")], ids=["long", "not UTF-8"])
def test_a_buffer_with_an_unusable_name_does_not_stop_a_listing(root, write, name):
    write({"a.txt": ""})
    paths = Workspace(root, {root / name: "apple"}).listing.paths
    assert "\n".join(paths).encode().startswith(b"a.txt")


def no_watches(*paths, **options):
    yield from ()
    raise OSError("OS file watch limit reached")


@pytest.mark.parametrize(
    ("module", "name", "value", "cause"),
    [
        (watchfiles, "watch", no_watches, "watch limit reached"),
        (workspace_module, "MAX_FILES", 5, "too many files"),
    ],
)
async def test_when_watching_fails_it_says_so_once_and_each_search_checks(
    watched, root, monkeypatch, module, name, value, cause
):
    monkeypatch.setattr(module, name, value)
    await watched.start()
    assert watched.paths("apple") == [A, B]
    put(root, A)
    assert (watched.paths("apple"), watched.paths("melon")) == ([B], [A])
    [warning] = watched.warnings
    assert cause in warning


async def test_upkeep_indexes_a_save_before_anyone_searches(root, write, folders, monkeypatch):
    monkeypatch.setattr(upkeep_module, "_QUIET_SECONDS", 0)
    store = IndexStore(root, folders.indexes)
    upkeep = Upkeep(store, lambda: Workspace(root), pytest.fail)
    try:
        with upkeep.paused([]):  # a first request, after which it watches
            pass
        for word in ("quail", "melon"):
            write({"a.txt": word})
            await until(lambda w=word: store.use(lambda index: index.files_holding(w)), 10)
    finally:
        upkeep.close()


NAMES = ["a", "a/b", "a/b/c", "ab", "a/x.log", "out/a", "node_modules/a", "a/.env", "é #1"]


@given(st.lists(st.sampled_from(NAMES), max_size=5), st.lists(st.sampled_from(NAMES), min_size=1))
def test_a_second_look_at_some_names_equals_a_full_walk(first, toggled):
    def toggle(name):
        """Returns the outermost path that came or went."""
        if (path := root / name).exists():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
            return name
        outermost = next(up for up in [*reversed(path.parents), path] if not up.is_dir())
        outermost.unlink(missing_ok=True)
        put(root, name)
        return outermost.relative_to(root).as_posix()

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        put(root, ".gitignore", "*.log\nout/")
        list(map(toggle, first))
        before = Workspace(root).listing
        touched = set(map(toggle, toggled))
        assert Workspace(root).relisted(before, touched) == Workspace(root).listing


def test_two_stores_share_one_index(root, write, folders):
    write({f"{n}.txt": "apple" for n in range(40)})
    read = []

    def search(store):
        searcher = Searcher(Workspace(root), store, lambda done, total: not read.append(done))
        return [hit.path for hit in searcher.search("apple", 100).hits]

    one, other = IndexStore(root, folders.indexes), IndexStore(root, folders.indexes)
    with ThreadPoolExecutor() as pool:
        assert [len(paths) for paths in pool.map(search, [one, other])] == [40, 40]
    assert one.use(lambda index: index.size()) == 40
    write({"0.txt": "melon"})
    read.clear()
    assert (len(search(one)), len(search(other)), len(read)) == (39, 39, 1)


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda root: root.rename(root.with_name("old"))])
async def test_a_workspace_that_is_cloned_again_is_found_again(root, write, folders, remove):
    write({"src/a.py": "zebra = 1"})
    watched = Watched(root, folders.indexes)
    await watched.start()
    await watched.finds("zebra", "src/a.py")
    remove(root)
    await until(lambda: not (listing := watched.store.watcher.listing) or not listing.paths, 10)
    write({"src/b.py": "zebra = 2"})
    await watched.finds("zebra", "src/b.py")
    watched.store.watcher.close()
    assert watched.warnings == []
