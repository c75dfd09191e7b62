"""Makes the chat model that the settings ask for."""

import asyncio
import dataclasses
import importlib
from pathlib import Path

from deskmate.engine.client import EngineClient
from deskmate.engine.messages import EngineConfig, Sampling
from deskmate.folders import Folders
from deskmate.model.chat import ChatModel
from deskmate.model.choose import Onlooker, choose_model
from deskmate.model.local import LocalChatModel
from deskmate.model.store import ModelStore
from deskmate.settings import Settings


def engine_for(file: Path, settings: Settings, folders: Folders) -> EngineClient:
    config = EngineConfig(
        str(file), settings.window, settings.gpu_layers, settings.threads, settings.idle_seconds
    )
    return EngineClient(folders.engines, config)


class Backend:
    """Keeps the model between turns, until the settings or the model's file change."""

    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._model: ChatModel | None = None
        self._key: object = None

    async def open(self, settings: Settings, onlooker: Onlooker) -> ChatModel:
        names = {field.name for field in dataclasses.fields(Sampling)}
        sampling = Sampling(**settings.model_dump(include=names))
        if settings.endpoint:
            return await self._open_endpoint(settings.endpoint, settings, sampling, onlooker)
        file = await choose_model(ModelStore(self._folders.models), settings.model, onlooker)
        client = engine_for(file, settings, self._folders)
        key = settings, client.address
        if self._model is None or key != self._key or not client.address.card.exists():
            onlooker.progress(f"Loading {file.stem}", None)
            self._model, self._key = await LocalChatModel.start(client, file, sampling), key
        return self._model

    async def _open_endpoint(
        self, url: str, settings: Settings, sampling: Sampling, onlooker: Onlooker
    ) -> ChatModel:
        """Asks for each turn, since the server may have been restarted with another model."""
        # Its client library takes a second to import, which must not hold up the editor.
        await asyncio.to_thread(importlib.import_module, "deskmate.model.endpoint.model")
        from deskmate.model.endpoint.connection import Connection
        from deskmate.model.endpoint.model import EndpointChatModel

        connection = Connection(url, settings.endpoint_timeout)
        model = await EndpointChatModel.connect(
            connection, settings.model, settings.window, sampling
        )
        key = settings, model.model, model.window
        if self._model is None or key != self._key:  # else keep what was learnt about the server
            self._model, self._key = model, key
            if settings.model and model.model not in (settings.model, f"{settings.model}:latest"):
                onlooker.notice(f"The server has only {model.model}, so that model answers.")
        return self._model
