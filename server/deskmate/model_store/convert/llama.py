"""Writes a checkpoint of Llama's layout as an F16 GGUF: Llama, Mistral, SmolLM3 or Granite."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from deskmate.errors import DeskmateError
from deskmate.model_store.convert.checkpoint import Checkpoint
from deskmate.model_store.convert.tokenizer import add_tokenizer

_TENSORS_PER_BLOCK = 9
_SMOLLM3_LAYERS_A_ROUND = 4  # llama.cpp leaves every fourth layer unrotated, whatever the file says


@dataclass(frozen=True)
class _Part:
    """Rows of one of the checkpoint's tensors."""

    source: str
    first_row: int
    shape: tuple[int, ...]


def write_llama(checkpoint: Checkpoint, target: Path, report: Callable[[float], None]) -> None:
    config = checkpoint.config
    architecture = architecture_of(config)
    writer = gguf.GGUFWriter(target, architecture)
    try:
        frequencies = _add_hyperparameters(writer, config)
        if architecture == "granite":
            _add_granite_scales(writer, config)
        add_tokenizer(writer, checkpoint, architecture)
    except KeyError as key:
        raise DeskmateError(f"The checkpoint's configuration lacks {key}.") from None
    parts = _parts(checkpoint)
    for name, part in parts.items():
        dtype = _dtype(part.shape)
        writer.add_tensor_info(name, part.shape, dtype, math.prod(part.shape) * dtype.itemsize)
    if frequencies is not None:
        shape, size = frequencies.shape, frequencies.nbytes
        writer.add_tensor_info("rope_freqs.weight", shape, frequencies.dtype, size)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for index, (name, part) in enumerate(parts.items()):
        whole = checkpoint.tensor(part.source, _dtype(part.shape))
        tensor = whole[part.first_row : part.first_row + part.shape[0]]
        if ".attn_q." in name or ".attn_k." in name:
            tensor = _interleave(tensor, _head_width(config))
        writer.write_tensor_data(tensor)
        report((index + 1) / len(parts))
    if frequencies is not None:
        writer.write_tensor_data(frequencies)
    writer.close()


def architecture_of(config: dict[str, Any]) -> str:
    """llama.cpp's name for it. Refuses the relatives that need more than Llama's tensors."""
    kind = str(config.get("model_type"))
    if kind == "smollm3":
        layers = range(1, config.get("num_hidden_layers", 0) + 1)
        usual = [int(layer % _SMOLLM3_LAYERS_A_ROUND > 0) for layer in layers]
        if (config.get("no_rope_layers") or usual) != usual:
            raise DeskmateError("llama.cpp cannot run this checkpoint's `no_rope_layers`.")
        return kind
    if kind.startswith("granite"):
        has_mamba = set(config.get("layer_types") or ()) - {"attention"}
        is_rotary = config.get("position_embedding_type", "rope") == "rope"
        if has_mamba or config.get("num_local_experts") or not is_rotary:
            raise DeskmateError(
                "A Granite with Mamba layers or experts cannot be imported. Get a GGUF of it with "
                "`deskmate model pull`."
            )
        return "granite"
    return "llama"


def _add_granite_scales(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _dtype(shape: tuple[int, ...]) -> np.dtype[Any]:
    return np.dtype(np.float16 if len(shape) > 1 else np.float32)


def _head_width(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _parts(checkpoint: Checkpoint) -> dict[str, _Part]:
    """By the name that each has in a GGUF."""
    blocks = checkpoint.config["num_hidden_layers"]
    mapping = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, blocks)
    parts = {}
    for source, shape in checkpoint.shapes.items():
        if source.endswith("inv_freq"):
            continue
        for spelling, part in _as_llama(source, shape).items():
            if not (name := mapping.get_name(spelling, try_suffixes=(".weight", ".bias"))):
                raise DeskmateError(f"The checkpoint has a tensor that Llama does not: {source}.")
            parts[name] = part
    if len(parts) < blocks * _TENSORS_PER_BLOCK + 2:
        raise DeskmateError("The checkpoint lacks some of its tensors. Is a shard missing?")
    return parts


def _as_llama(source: str, shape: tuple[int, ...]) -> dict[str, _Part]:
    """Granite 4 keeps the gate and the up projection in one tensor, in that order."""
    fused, half = "shared_mlp.input_linear", (shape[0] // 2, *shape[1:])
    if fused in source:
        return {
            source.replace(fused, "mlp.gate_proj"): _Part(source, 0, half),
            source.replace(fused, "mlp.up_proj"): _Part(source, half[0], half),
        }
    return {source.replace("shared_mlp.output_linear", "mlp.down_proj"): _Part(source, 0, shape)}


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
    writer.add_feed_forward_length(
        config.get("shared_intermediate_size") or config["intermediate_size"]
    )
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
