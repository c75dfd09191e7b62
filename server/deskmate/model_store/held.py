"""The GGUFs that Ollama and LM Studio hold. They are run where they lie, and never written to."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from deskmate.model_store.gguf_file import has_chat_template, is_embedding_model
from deskmate.model_store.reference import is_chat_gguf, is_later_part

OWNERS = {"ollama": "Ollama", "lmstudio": "LM Studio"}
_WEIGHTS = "application/vnd.ollama.image.model"
_OLLAMA_AS_A_SERVICE = Path("/usr/share/ollama/.ollama/models")


def held_models() -> dict[str, Path]:
    """The chat models, newest first, by names such as `ollama:qwen3:8b`."""
    found = []
    for name, file in [*_in_ollama(), *_in_lm_studio()]:
        with contextlib.suppress(OSError, ValueError):  # it is another program's, and may be gone
            if has_chat_template(file) and not is_embedding_model(file):
                found.append((-file.stat().st_mtime_ns, name, file))
    return {name: file for _, name, file in sorted(found)}


def owner_of(name: str) -> str | None:
    return OWNERS.get(name.partition(":")[0])


def _in_ollama() -> Iterator[tuple[str, Path]]:
    own = os.environ.get("OLLAMA_MODELS")
    for folder in [Path(own)] if own else [Path.home() / ".ollama/models", _OLLAMA_AS_A_SERVICE]:
        for manifest in _find(folder / "manifests", "*/*/*/*"):
            *place, tag = manifest.relative_to(folder / "manifests").parts
            name = "/".join(place).removeprefix("registry.ollama.ai/").removeprefix("library/")
            for layer in _json_in(manifest).get("layers") or ():
                if layer.get("mediaType") == _WEIGHTS:
                    blob = folder / "blobs" / str(layer.get("digest")).replace(":", "-")
                    yield f"ollama:{name}:{tag}", blob


def _in_lm_studio() -> Iterator[tuple[str, Path]]:
    for home in (Path.home() / ".lmstudio", Path.home() / ".cache/lm-studio"):
        folder = _json_in(home / "settings.json").get("downloadsFolder") or home / "models"
        for file in _find(Path(folder), "*/*/**/*.gguf"):
            if is_chat_gguf(file.name) and not is_later_part(file.name):
                yield f"lmstudio:{file.stem}", file


def _find(folder: Path, pattern: str) -> list[Path]:
    try:
        return list(folder.glob(pattern))
    except OSError:
        return []


def _json_in(file: Path) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}
