"""What can be told of a GGUF at a glance. Parsing its vocabulary would take seconds."""

import mmap
from pathlib import Path

from deskmate.errors import DeskmateError

_CURE = "Correct the `model` setting or DESKMATE_MODEL; `deskmate model list` shows the choices."
_LONGEST_HEADER = 2**25


def is_embedding_model(path: Path) -> bool:
    """Only those say how to pool, and they say it before their vocabulary."""
    with path.open("rb") as file:
        return b".pooling_type" in file.read(2**16).partition(b"tokenizer.ggml.")[0]


def has_chat_template(path: Path) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(b"tokenizer.chat_template", 0, _LONGEST_HEADER) >= 0


def check_gguf(path: Path) -> None:
    if path.is_dir():
        raise DeskmateError(f"{path} is a folder. `deskmate model import` converts a checkpoint.")
    if not path.is_file():
        raise DeskmateError(f"The model file {path} does not exist. {_CURE}")
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise DeskmateError(f"{path} is not a GGUF model file. {_CURE}")


def check_chat_gguf(path: Path) -> None:
    check_gguf(path)
    if is_embedding_model(path):
        raise DeskmateError(
            f"{path.name} is an embedding model, and cannot chat. Name it in `embedding_model`, "
            "and set `model` to a chat model from `deskmate model list`."
        )
