"""LangChain embeddings from a GGUF in the model folder. Nothing here downloads one."""

from collections.abc import Callable
from pathlib import Path

from langchain_core.embeddings import Embeddings

from deskmate.engine.client import EngineClient, has_llama_cpp
from deskmate.engine.messages import Embed, EngineConfig, ListWords
from deskmate.errors import DeskmateError, UsageError
from deskmate.folders import Folders
from deskmate.model_store.gguf_file import check_gguf
from deskmate.model_store.store import ModelStore
from deskmate.settings import Settings
from deskmate_tools.search.word_vectors import WordVectors

Failed = Callable[[str, Exception], None]


class LocalEmbeddings(Embeddings):
    """Documents are background work, which gives way to queries and to every chat model.

    After a failure, which goes to `failed`, the vectors are empty.
    """

    def __init__(self, file: Path, settings: Settings, folders: Folders, failed: Failed) -> None:
        self._failed: Failed | None = failed
        config = EngineConfig(
            str(file), None, settings.gpu_layers, None, settings.idle_seconds, embeds=True
        )
        self._client = EngineClient(folders.engines, config)
        self.name = f"{file.stem}-{file.stat().st_size}"
        """Vectors under different names cannot be compared."""

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self._ask(Embed(tuple(texts), background=True))

    def embed_query(self, text: str) -> list[float]:
        return self._ask(Embed((text,)))[0]

    def words(self) -> WordVectors | None:
        """The model's own table of whole words. None if its vocabulary is of another kind."""
        try:
            found = self._client.ask(ListWords())
        except DeskmateError:  # embedding the query has said why
            return None
        return WordVectors.of(*found) if found else None

    def _ask(self, request: Embed) -> list[list[float]]:
        if self._failed:
            try:
                return list(self._client.ask(request))
            except DeskmateError as error:
                failed, self._failed = self._failed, None
                failed(self.name, error)
        return [[] for _ in request.texts]


def open_embeddings(
    settings: Settings, folders: Folders, failed: Failed = lambda name, error: None
) -> LocalEmbeddings | None:
    """None when they are turned off, or there is no such model, or nothing to run it."""
    store, name = ModelStore(folders.models), settings.embedding_model
    if not settings.embeddings or not has_llama_cpp():
        return None
    found = store.locate(name) if name else next(iter(store.files(embedding=True)), None)
    if found is None:
        return None
    if not isinstance(found, Path):
        raise UsageError(f"The embedding model is not in place. Run `deskmate model pull {name}`.")
    check_gguf(found)
    return LocalEmbeddings(found, settings, folders, failed)
