"""A checkpoint of the real Llama architecture with random weights. It says nothing sensible."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gguf.vocab import bytes_to_unicode
from numpy.typing import NDArray


def tiny_config() -> dict[str, Any]:
    return {
        "model_type": "llama",
        "vocab_size": 512,
        "hidden_size": 256,
        "intermediate_size": 512,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 2048,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000.0,
    }


def random_weights(config: dict[str, Any]) -> Iterator[tuple[str, NDArray[np.float32]]]:
    width, wide = config["hidden_size"], config["intermediate_size"]
    shared = width * config["num_key_value_heads"] // config["num_attention_heads"]
    block = {
        "input_layernorm": (width,),
        "self_attn.q_proj": (width, width),
        "self_attn.k_proj": (shared, width),
        "self_attn.v_proj": (shared, width),
        "self_attn.o_proj": (width, width),
        "post_attention_layernorm": (width,),
        "mlp.gate_proj": (wide, width),
        "mlp.up_proj": (wide, width),
        "mlp.down_proj": (width, wide),
    }
    shapes = {"embed_tokens": (config["vocab_size"], width), "norm": (width,)}
    for layer in range(config["num_hidden_layers"]):
        shapes |= {f"layers.{layer}.{name}": shape for name, shape in block.items()}
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        noise = random.standard_normal(shape, np.float32) / np.float32(shape[-1] ** 0.5)
        yield f"model.{name}.weight", noise + np.float32(len(shape) == 1)


def write_tokenizer(folder: Path) -> None:
    """A token for each byte, one merge, and an end token."""
    pieces = [*bytes_to_unicode().values(), "or"]
    tokenizer = {
        "model": {"vocab": {piece: i for i, piece in enumerate(pieces)}, "merges": ["o r"]},
        "added_tokens": [{"id": len(pieces), "content": "<|end|>", "special": True}],
        "pre_tokenizer": {"type": "ByteLevel"},
    }
    template = "{% for m in messages %}{{ m.content }}<|end|>{% endfor %}"
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    config = {"eos_token": "<|end|>", "chat_template": template}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
