"""Writes a Llama-family checkpoint as an F16 GGUF."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from deskmate.errors import DeskmateError
from deskmate.model.convert.checkpoint import Checkpoint
from deskmate.model.convert.tokenizer import add_tokenizer

_TENSORS_PER_BLOCK = 9


def write_llama(checkpoint: Checkpoint, target: Path, report: Callable[[float], None]) -> None:
    config = checkpoint.config
    writer = gguf.GGUFWriter(target, "llama")
    try:
        frequencies = _add_hyperparameters(writer, config)
        add_tokenizer(writer, checkpoint)
    except KeyError as key:
        raise DeskmateError(f"The checkpoint's configuration lacks {key}.") from None
    names = _tensor_names(checkpoint)
    for source, name in names.items():
        shape = checkpoint.shapes[source]
        dtype = _dtype(shape)
        writer.add_tensor_info(name, shape, dtype, math.prod(shape) * dtype.itemsize)
    if frequencies is not None:
        shape, size = frequencies.shape, frequencies.nbytes
        writer.add_tensor_info("rope_freqs.weight", shape, frequencies.dtype, size)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for index, (source, name) in enumerate(names.items()):
        tensor = checkpoint.tensor(source, _dtype(checkpoint.shapes[source]))
        if ".attn_q." in name or ".attn_k." in name:
            tensor = _interleave(tensor, _head_width(config))
        writer.write_tensor_data(tensor)
        report((index + 1) / len(names))
    if frequencies is not None:
        writer.write_tensor_data(frequencies)
    writer.close()


def _dtype(shape: tuple[int, ...]) -> np.dtype[Any]:
    return np.dtype(np.float16 if len(shape) > 1 else np.float32)


def _head_width(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _tensor_names(checkpoint: Checkpoint) -> dict[str, str]:
    blocks = checkpoint.config["num_hidden_layers"]
    mapping = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, blocks)
    names = {}
    for source in checkpoint.shapes:
        if name := mapping.get_name(source, try_suffixes=(".weight", ".bias")):
            names[source] = name
        elif not source.endswith("inv_freq"):
            raise DeskmateError(f"The checkpoint has a tensor that Llama does not: {source}.")
    if len(names) < blocks * _TENSORS_PER_BLOCK + 2:
        raise DeskmateError("The checkpoint lacks some of its tensors. Is a shard missing?")
    return {source: name for source, name in names.items() if not source.endswith("inv_freq")}


def _add_hyperparameters(
    writer: gguf.GGUFWriter, config: dict[str, Any]
) -> NDArray[np.float32] | None:
    """Returns the tensor that Llama 3's rotary scaling needs."""
    width = _head_width(config)
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    base = rope.get("rope_theta") or config.get("rope_theta", 10000)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    writer.add_key_length(width)
    writer.add_value_length(width)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(width)
    writer.add_rope_freq_base(base)
    match rope.get("rope_type") or rope.get("type") or "default":
        case "default":
            return None
        case "linear":
            writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
            writer.add_rope_scaling_factor(rope["factor"])
            return None
        case "llama3":
            # Slow rotations are stretched by the whole factor and fast ones not at all.
            wavelengths = 2 * math.pi * base ** (np.arange(0, width, 2) / width)
            turns = rope["original_max_position_embeddings"] / wavelengths
            low, high = rope["low_freq_factor"], rope["high_freq_factor"]
            fast = np.clip((turns - low) / (high - low), 0, 1)
            return np.asarray(1 / ((1 - fast) / rope["factor"] + fast), np.float32)
        case other:
            raise DeskmateError(f"`{other}` rotary scaling is not supported. Pull a GGUF instead.")


def _interleave(tensor: NDArray[Any], width: int) -> NDArray[Any]:
    """The checkpoint rotates each head's two halves together; llama.cpp rotates neighbours."""
    halves = tensor.reshape(-1, 2, width // 2, *tensor.shape[1:])
    return halves.swapaxes(1, 2).reshape(tensor.shape)
