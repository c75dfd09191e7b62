"""Makes the chat model that the settings ask for."""

import dataclasses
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
        file = await choose_model(ModelStore(self._folders.models), settings.model, onlooker)
        client = engine_for(file, settings, self._folders)
        key = settings, client.address
        if self._model is None or key != self._key or not client.address.card.exists():
            onlooker.progress(f"Loading {file.stem}", None)
            names = {field.name for field in dataclasses.fields(Sampling)}
            sampling = Sampling(**settings.model_dump(include=names))
            self._model, self._key = await LocalChatModel.start(client, file, sampling), key
        return self._model
