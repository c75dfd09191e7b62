"""The same model with none of Deskmate's help, to compare with."""

from deskmate.cli.display import Display
from deskmate.folders import Folders
from deskmate.model.backend import Backend
from deskmate.model.chat import ChatModel
from deskmate.settings import load_settings


async def open_model() -> ChatModel:
    folders = Folders.from_environment()
    return await Backend(folders).open(load_settings(folders.settings), Display())
