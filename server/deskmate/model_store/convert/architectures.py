"""Chooses the converter for a checkpoint."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from deskmate.errors import DeskmateError
from deskmate.model_store.convert.bert import write_bert
from deskmate.model_store.convert.checkpoint import Checkpoint
from deskmate.model_store.convert.llama import architecture_of, write_llama

Converter = Callable[[Checkpoint, Path, Callable[[float], None]], None]

_CONVERTERS: dict[str, Converter] = {
    "llama": write_llama,
    "mistral": write_llama,
    "smollm3": write_llama,
    "granite": write_llama,
    "granitemoehybrid": write_llama,
    "bert": write_bert,
}


def converter_for(config: dict[str, Any]) -> Converter:
    if (kind := str(config.get("model_type"))) not in _CONVERTERS:
        raise DeskmateError(
            "Only Llama, Mistral, SmolLM3, Granite and BERT checkpoints can be imported, and this "
            f"one is `{kind}`. Get a GGUF of it with `deskmate model pull`."
        )
    architecture_of(config)  # so that a relative is refused before its weights are downloaded
    return _CONVERTERS[kind]
