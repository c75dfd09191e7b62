"""Chooses the converter for a checkpoint."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from deskmate.errors import DeskmateError
from deskmate.model.convert.bert import write_bert
from deskmate.model.convert.checkpoint import Checkpoint
from deskmate.model.convert.llama import write_llama

Converter = Callable[[Checkpoint, Path, Callable[[float], None]], None]

_CONVERTERS: dict[str, Converter] = {
    "llama": write_llama,
    "mistral": write_llama,
    "bert": write_bert,
}


def converter_for(config: dict[str, Any]) -> Converter:
    if (kind := str(config.get("model_type"))) not in _CONVERTERS:
        raise DeskmateError(
            f"Only Llama-family and BERT checkpoints can be imported, and this one is `{kind}`. "
            "Get a GGUF of it with `deskmate model pull`."
        )
    return _CONVERTERS[kind]
