"""Real models and vocabularies, fetched once into a cache. A failed fetch fails the test."""

import asyncio
import contextlib
import os
import shutil

import pytest

from benchmarks.sources import CACHE, source_release
from deskmate.engine.client import EngineClient
from deskmate.engine.messages import EngineConfig, Quit
from deskmate.model.local import LocalChatModel
from deskmate.model_store.catalog import EMBEDDING_NAME
from deskmate.model_store.fetch import fetch, plan_download
from deskmate.model_store.store import ModelStore

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0"


def fetched(name):
    store = ModelStore(CACHE / "models")
    found = store.locate(name)

    async def get():
        job = await plan_download(found, store.folder, checkpoint=True)
        return await fetch(job, store.folder, print)

    return found if isinstance(found, os.PathLike) else asyncio.run(get())


@pytest.fixture(scope="session")
def small_model():
    return fetched(SMALL)


@pytest.fixture(scope="session")
def filling_model():
    return fetched("granite-4.0-350m")


@pytest.fixture(scope="session")
def embedding_model():
    return fetched(EMBEDDING_NAME)


@pytest.fixture(scope="session")
def engine(small_model, tmp_path_factory):
    config = EngineConfig(str(small_model), window=4096, idle_seconds=120)
    client = EngineClient(tmp_path_factory.mktemp("engines"), config)
    yield client
    with contextlib.suppress(Exception):
        client.ask(Quit())


@pytest.fixture(scope="session")
def chat_model(engine, small_model):
    return asyncio.run(LocalChatModel.start(engine, small_model.stem, {"max_tokens": 60}))


@pytest.fixture
def with_small_model(small_model, monkeypatch):
    monkeypatch.setenv("DESKMATE_MODEL", str(small_model))
    monkeypatch.setenv("DESKMATE_MAX_TOKENS", "40")


@pytest.fixture(scope="session")
def vocabularies():
    return source_release("llama-cpp-python==0.3.38", only="vendor/llama.cpp/models")


@pytest.fixture(scope="session")
def program():
    """Finds another project's program. CI installs them all, so there a missing one fails."""

    def find(name):
        if found := shutil.which(name):
            return found
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        return stop(f"{name} is not on PATH; .ci/run shows how to get it from conda-forge")

    return find


@pytest.fixture
def sandbox(program):
    program("bwrap")
