"""The model folder. Nothing here touches the network."""

from pathlib import Path

from deskmate.errors import UsageError
from deskmate.model_store.catalog import (
    CATALOG,
    COMPLETION_CATALOG,
    EMBEDDING_NAME,
    EMBEDDING_REFERENCE,
)
from deskmate.model_store.gguf_file import is_embedding_model
from deskmate.model_store.held import held_models, owner_of
from deskmate.model_store.reference import Reference, is_chat_gguf, is_later_part


class ModelStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def files(self, *, embedding: bool = False) -> list[Path]:
        """The chat models, or the embedding models. Newest first."""
        found = [*self.folder.glob("*.gguf"), *self.folder.glob("[!.]*/*.gguf")]
        models = [
            path
            for path in found
            if path.is_file() and is_chat_gguf(path.name) and not is_later_part(path.name)
            if is_embedding_model(path) == embedding
        ]
        return sorted(models, key=lambda path: -path.stat().st_mtime_ns)

    def default(self) -> Path | None:
        """The best catalog model that is in place, else the newest other one that is for chat."""
        listed = (self.locate(entry.name) for entry in CATALOG)
        completing = [self.locate(entry.name) for entry in COMPLETION_CATALOG]
        others = (file for file in self.files() if file not in completing)
        return next((path for path in [*listed, *others] if isinstance(path, Path)), None)

    def locate(self, name: str) -> Path | Reference:
        """The file that a name means, or where to get it."""
        known = {entry.name: entry.reference for entry in (*CATALOG, *COMPLETION_CATALOG)}
        name = {**known, EMBEDDING_NAME: EMBEDDING_REFERENCE}.get(name.lower(), name)
        path = Path(name).expanduser() if name.startswith(("~/", "~\\")) else Path(name)
        if path.is_absolute():
            return path
        if owner := owner_of(name):
            held = held_models()
            if file := held.get(name) or held.get(f"{name}:latest"):
                return file
            raise UsageError(f"{owner} holds no chat model `{name}`. See `deskmate model list`.")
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
