"""The model folder. Nothing here touches the network."""

import re
from pathlib import Path

from deskmate.errors import DeskmateError, UsageError
from deskmate.model.catalog import CATALOG, EMBEDDING_NAME, EMBEDDING_REFERENCE
from deskmate.model.reference import Reference, is_chat_gguf

_LATER_PART = re.compile(r"-(?!00001)\d{5}-of-\d{5}\.gguf$")


class ModelStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def files(self, *, embedding: bool = False) -> list[Path]:
        """The chat models, or the embedding models. Newest first."""
        found = [*self.folder.glob("*.gguf"), *self.folder.glob("[!.]*/*.gguf")]
        models = [
            path
            for path in found
            if path.is_file() and is_chat_gguf(path.name) and not _LATER_PART.search(path.name)
            if is_embedding_model(path) == embedding
        ]
        return sorted(models, key=lambda path: -path.stat().st_mtime_ns)

    def default(self) -> Path | None:
        """The best catalog model that is in place, else the newest of any other."""
        listed = (self.locate(entry.name) for entry in CATALOG)
        return next((path for path in [*listed, *self.files()] if isinstance(path, Path)), None)

    def locate(self, name: str) -> Path | Reference:
        """The file that a name means, or where to get it."""
        known = {entry.name: entry.reference for entry in CATALOG}
        name = {**known, EMBEDDING_NAME: EMBEDDING_REFERENCE}.get(name.lower(), name)
        path = Path(name).expanduser() if name.startswith(("~/", "~\\")) else Path(name)
        if path.is_absolute():
            return path
        for file in [*self.files(), *self.files(embedding=True)]:
            if name in (file.name, file.stem):
                return file
        if name.endswith(".gguf") and path.is_file():
            return path.resolve()
        if reference := Reference.parse(name):
            folder = reference.folder(self.folder)
            names = reference.select(file.name for file in folder.glob("*.gguf"))
            return folder / names[0] if names else reference
        if name.endswith(".gguf"):
            return path.resolve()
        raise UsageError(
            f"There is no model called `{name}`. Give a name from `deskmate model list`, "
            "a hub reference (owner/repo:Q4_K_M) or the path of a GGUF file."
        )


def is_embedding_model(path: Path) -> bool:
    """Only those say how to pool. The key stands before the vocabulary, which is slow to parse."""
    with path.open("rb") as file:
        return b".pooling_type" in file.read(2**16).partition(b"tokenizer.ggml.")[0]


def check_gguf(path: Path) -> None:
    cure = "Correct the `model` setting or DESKMATE_MODEL; `deskmate model list` shows the choices."
    if path.is_dir():
        raise DeskmateError(f"{path} is a folder. `deskmate model import` converts a checkpoint.")
    if not path.is_file():
        raise DeskmateError(f"The model file {path} does not exist. {cure}")
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise DeskmateError(f"{path} is not a GGUF model file. {cure}")
