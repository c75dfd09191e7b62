import asyncio
import threading

import numpy as np
import pytest
from langchain_core.embeddings import Embeddings

from deskmate.assistant import indexes as indexing
from deskmate.assistant.indexes import Indexes
from deskmate.assistant.turn.request import Scope
from deskmate.engine.client import EngineClient
from deskmate.errors import DeskmateError
from deskmate.model.embeddings import open_embeddings
from deskmate.settings import Settings
from deskmate_tools.search import upkeep
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.search.store import IndexStore
from deskmate_tools.workspace import Workspace
from tests.support.waiting import until

MEANINGS = [{"car", "automobile"}, {"cat", "kitten"}, {"hat", "bonnet"}]
FILES = {"car.txt": "car", "cat.txt": "cat", "hat.txt": "hat"}


class Thesaurus(Embeddings):
    """One dimension for each meaning, and one for all other text."""

    name = "thesaurus"

    def __init__(self):
        self.embedded = []

    def words(self):
        return None

    def embed_documents(self, texts):
        self.embedded += texts
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        held = [float(bool(meaning & set(text.split()))) for meaning in MEANINGS]
        return [*held, float(not any(held))]


@pytest.fixture(autouse=True)
def files(write, monkeypatch):
    monkeypatch.setattr(upkeep, "_QUIET_SECONDS", 0)
    write(FILES)


@pytest.fixture
def model(monkeypatch):
    model = Thesaurus()
    monkeypatch.setattr(indexing, "open_embeddings", lambda *_: model)
    return model


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def indexes(folders, warnings):
    return Indexes(folders, warnings.append)


@pytest.fixture
def watching(folders, warnings):
    indexes = Indexes(folders, warnings.append, watch=True)
    yield indexes
    indexes.close()


@pytest.fixture
def in_place(folders):
    """What the model folder takes for an embedding model."""
    folders.models.mkdir(parents=True)
    (folders.models / "tiny.gguf").write_bytes(b"GGUF bert.pooling_type")


def unheard(label, fraction):
    pass


async def paths(indexes, root, query):
    return [hit.path for hit in await indexes.search(Scope(root), query, 10, unheard)]


async def test_words_work_at_once_and_vectors_add_a_paraphrase(indexes, root, model):
    assert await paths(indexes, root, "cat or automobile") == ["cat.txt"]
    assert (await indexes.complete(root, unheard)).has_vectors
    assert await paths(indexes, root, "automobile") == ["car.txt"]
    assert await paths(indexes, root, "cat or automobile") == ["cat.txt", "car.txt"]
    assert await paths(indexes, root, "zebra") == []


async def test_meaning_reorders_what_words_found(indexes, root, write, model):
    write({"a.txt": "repair it", "b.txt": "repair the old car"})
    assert (await paths(indexes, root, "repair automobile"))[0] == "a.txt"
    await indexes.complete(root, unheard)
    assert (await paths(indexes, root, "repair automobile"))[0] == "b.txt"


async def test_no_text_is_embedded_twice(indexes, folders, root, write, model):
    write({"copy.txt": "car"})
    await indexes.complete(root, unheard)
    (root / "cat.txt").rename(root / "pet.txt")
    for text in ("bonnet", "hat"):
        write({"hat.txt": text})
        await indexes.complete(root, unheard)
    restarted = Indexes(folders)
    await restarted.complete(root, unheard)
    assert sorted(model.embedded) == ["bonnet", "car", "cat", "hat"]
    assert await paths(restarted, root, "kitten") == ["pet.txt"]


async def test_another_model_gets_vectors_of_its_own(indexes, root, model):
    await indexes.complete(root, unheard)
    model.name = "other"
    assert await paths(indexes, root, "automobile") == []
    await indexes.complete(root, unheard)
    assert len(model.embedded) == 2 * len(FILES)


async def test_damaged_vectors_are_made_again(indexes, folders, root, model):
    await indexes.complete(root, unheard)
    assert await paths(indexes, root, "kitten") == ["cat.txt"]
    next(folders.indexes.glob("*.vectors")).write_bytes(b"junk" * 999)
    assert await paths(indexes, root, "cat") == ["cat.txt"]
    await indexes.complete(root, unheard)
    assert await paths(indexes, root, "kitten") == ["cat.txt"]


async def test_embedding_waits_for_the_first_request_to_end_and_takes_open_files_first(
    watching, folders, root, write, model
):
    write({"z.py": "source", "tests/a.py": "test", "tests/open.py": "open"})
    await asyncio.sleep(0.2)  # a chance to start before any request
    assert not folders.indexes.exists()
    with watching.searcher(Scope(root, {root / "tests/open.py": "open"}), unheard) as searcher:
        searcher.search("cat")
        await asyncio.sleep(0.2)  # a chance to start too early
        assert model.embedded == []
    await until(lambda: len(model.embedded) == 6)
    assert model.embedded == ["open", "source", "car", "cat", "hat", "test"]


async def test_embedding_gives_way_to_a_request_and_then_goes_on(watching, root, model):
    may_return, embed = threading.Event(), model.embed_documents
    model.embed_documents = lambda texts: (embed(texts), may_return.wait(10))[0]
    await paths(watching, root, "cat")
    await until(lambda: model.embedded)
    with watching.searcher(Scope(root), unheard):
        may_return.set()
        await asyncio.sleep(0.2)  # a chance to go on regardless
        assert model.embedded == ["car"]
    await until(lambda: model.embedded == ["car", "cat", "hat"])


def test_after_a_failure_no_more_files_are_read_for_embedding(root, folders):
    store, broken, asked = IndexStore(root, folders.indexes), Thesaurus(), []
    broken.embed_documents = lambda texts: asked.append(texts) or [[] for _ in texts]
    store.embed_with(broken, "broken")
    Searcher(Workspace(root), store).search("cat")
    store.fill_vectors(Workspace(root), (), lambda done, total: True)
    assert asked == [["car"]]


async def test_a_failing_embedder_costs_one_warning(indexes, root, in_place, warnings, monkeypatch):
    asked = []

    def fail(client, request):
        asked.append(request)
        raise DeskmateError("Out of memory.")

    monkeypatch.setattr(EngineClient, "ask", fail)
    for _ in range(2):
        assert not (await indexes.complete(root, unheard)).has_vectors
        assert await paths(indexes, root, "cat") == ["cat.txt"]
    assert (warnings, len(asked)) == (["Search goes by words alone. Out of memory."], 1)


async def test_a_missing_model_costs_one_warning(indexes, folders, root, warnings):
    folders.settings.write_text('embedding_model = "minilm"')
    for _ in range(2):
        assert await paths(indexes, root, "cat") == ["cat.txt"]
    [warning] = warnings
    assert "deskmate model pull minilm" in warning


async def test_the_setting_turns_embeddings_off_without_a_restart(
    indexes, folders, root, in_place, monkeypatch
):
    model = Thesaurus()
    monkeypatch.setattr(EngineClient, "ask", lambda _, asked: model.embed_documents(asked.texts))
    await indexes.complete(root, unheard)
    assert await paths(indexes, root, "kitten") == ["cat.txt"]
    folders.settings.write_text("embeddings = false")
    model.embedded.clear()
    (root / "new.txt").write_text("new")
    assert not (await indexes.complete(root, unheard)).has_vectors
    assert (await paths(indexes, root, "kitten"), model.embedded) == ([], [])


@pytest.mark.slow
def test_the_imported_model_gives_the_published_similarities(embedding_model, folders):
    embeddings = open_embeddings(Settings(embedding_model=str(embedding_model)), folders)
    sentences = ["The weather is lovely today.", "It's so sunny outside!"]
    lovely, sunny = np.array(embeddings.embed_documents(sentences))
    stadium = np.array(embeddings.embed_query("He drove to the stadium."))
    similarities = [lovely @ sunny, lovely @ stadium, sunny @ stadium]
    assert similarities == pytest.approx([0.6660, 0.1046, 0.1411], abs=0.01)
    odd = embeddings.embed_documents(["", "\0", "설정 😀\ud800", "[SEP]", "a " * 9999])
    assert np.linalg.norm(odd, axis=1) == pytest.approx(1, abs=0.001)


@pytest.mark.slow
def test_the_models_word_vectors_tell_meanings_apart(embedding_model, folders):
    words = open_embeddings(Settings(embedding_model=str(embedding_model)), folders).words()
    near, far, unknown = words.similarities("car", ["truck wheel", "soup spoon", "zzqx"])
    assert near > far + 0.1
    assert unknown == 0
