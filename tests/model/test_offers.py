"""What Ollama and LM Studio have is offered before a download. The servers are the tests' own."""

import json

import pytest

from deskmate.model.backend import Backend
from deskmate.model_store.held import held_models
from deskmate.model_store.store import ModelStore
from deskmate.settings import load_settings
from tests.support.fake_server import FakeServer
from tests.support.turns import Heard

CHAT, EMBEDDING = b"GGUF tokenizer.chat_template", b"GGUF bert.pooling_type"
OLLAMA = {
    "/api/tags": {"models": [{"name": "big:cloud", "remote_host": "x"}, {"name": "coder:7b"}]},
    "/api/show": {"capabilities": ["completion", "tools"]},
}
STUDIO = {
    "/api/v1/models": {
        "models": [
            {"key": "nomic", "type": "embedding"},
            {"key": "idle", "type": "llm"},
            {"key": "g", "loaded_instances": [{"id": "g", "config": {"context_length": 9000}}]},
        ]
    }
}


@pytest.fixture
def server(monkeypatch):
    server = FakeServer()
    monkeypatch.setenv("DESKMATE_LOCAL_SERVERS", json.dumps([server.url]))
    yield server
    server.stop()


@pytest.fixture
def settle(folders):
    return lambda heard: Backend(folders).settle(load_settings(folders.settings), heard)


@pytest.fixture
def held(tmp_path):
    layers = [{"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:ab"}]
    files = {
        "manifests/registry.ollama.ai/library/coder/7b": json.dumps({"layers": layers}).encode(),
        "manifests/registry.ollama.ai/library/broken/1": b"{",
        "blobs/sha256-ab": CHAT,
        ".lmstudio/models/a/b/chat-Q4.gguf": CHAT,
        ".lmstudio/models/a/b/mmproj-F16.gguf": CHAT,
        ".lmstudio/models/a/c/embed.gguf": EMBEDDING,
    }
    for name, content in files.items():
        (file := tmp_path / "user" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return tmp_path / "user"


@pytest.mark.parametrize(("pages", "name"), [(OLLAMA, "coder:7b"), (STUDIO, "g")])
async def test_a_running_server_is_used_after_a_yes_only(server, settle, folders, pages, name):
    server.pages = pages
    assert (await settle(no := Heard(answer=False))).endpoint is None
    assert f'model = "{name}"' in no.of("notice")[0]
    assert not folders.settings.exists()
    settings = await settle(Heard())
    assert (settings.endpoint, settings.model) == (server.url, name)
    assert await settle(again := Heard()) == settings
    assert again.events == []


async def test_some_other_program_on_that_port_is_not_offered(server, settle):
    assert (await settle(heard := Heard())).endpoint is None
    assert heard.events == []


async def test_their_files_are_run_where_they_lie(held, settle, folders):
    assert held_models() == {
        "ollama:coder:7b": held / "blobs/sha256-ab",
        "lmstudio:chat-Q4": held / ".lmstudio/models/a/b/chat-Q4.gguf",
    }
    name = (await settle(Heard())).model
    assert ModelStore(folders.models).locate(name) == held_models()[name]
    assert not folders.models.exists()
