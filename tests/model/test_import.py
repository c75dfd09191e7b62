"""Imports tiny random checkpoints, and compares llama.cpp's logits with a NumPy forward pass."""

import asyncio
import json
import os

import gguf
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from deskmate.engine.loading import load
from deskmate.engine.messages import EngineConfig
from deskmate.errors import DeskmateError
from deskmate.model.fetch import fetch, plan_import
from scripts.random_llama import random_weights, tiny_config, write_tokenizer

pytestmark = pytest.mark.slow
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8,
    "low_freq_factor": 1,
    "high_freq_factor": 4,
    "original_max_position_embeddings": 32,
}


@pytest.fixture
def checkpoint(root):
    def make(**changes):
        config = {**tiny_config(), **changes}
        weights = {n: w.astype(ml_dtypes.bfloat16) for n, w in random_weights(config)}
        names = list(weights)
        for part, shard in enumerate((names[:5], names[5:]), 1):
            save_file({n: weights[n] for n in shard}, root / f"model-{part}-of-2.safetensors")
        (root / "config.json").write_text(json.dumps(config))
        write_tokenizer(root)
        return config, {name: weight.astype(np.float32) for name, weight in weights.items()}

    return make


async def imported(root, folders, quant):
    return await fetch(plan_import(root, folders.models, quant), folders.models, lambda *_: None)


def forward(config, weights, tokens):
    heads, shared = config["num_attention_heads"], config["num_key_value_heads"]
    width = config["hidden_size"] // heads
    rates = config["rope_theta"] ** -(np.arange(0, width, 2) / width)
    if config.get("rope_scaling"):
        turns = 32 * rates / (2 * np.pi)
        between = rates * ((1 - (turns - 1) / 3) / 8 + (turns - 1) / 3)
        rates = np.where(turns > 4, rates, np.where(turns < 1, rates / 8, between))
    angles = np.tile(np.outer(np.arange(len(tokens)), rates), 2)[:, None]

    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * weights[f"{name}.weight"]

    def rotate(x):
        low, high = np.split(x, 2, -1)
        return x * np.cos(angles) + np.concatenate([-high, low], -1) * np.sin(angles)

    x = weights["model.embed_tokens.weight"][tokens]
    for layer in (f"model.layers.{n}" for n in range(config["num_hidden_layers"])):

        def project(x, name, layer=layer):
            return x @ weights[f"{layer}.{name}_proj.weight"].T

        h = norm(x, f"{layer}.input_layernorm")
        q, k, v = (project(h, f"self_attn.{n}").reshape(len(x), -1, width) for n in "qkv")
        k, v = (np.repeat(t, heads // shared, 1) for t in (rotate(k), v))
        odds = np.tril(np.exp(np.einsum("qhd,khd->hqk", rotate(q), k) / width**0.5))
        mixed = np.einsum("hqk,khd->qhd", odds / odds.sum(-1, keepdims=True), v)
        x = x + project(mixed.reshape(len(x), -1), "self_attn.o")
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate = project(h, "mlp.gate")
        x = x + project(gate / (1 + np.exp(-gate)) * project(h, "mlp.up"), "mlp.down")
    return norm(x, "model.norm")[-1] @ weights["model.embed_tokens.weight"].T


@pytest.mark.parametrize(
    ("quant", "scaling", "tolerance"),
    [("F16", None, 0.01), ("F16", LLAMA3, 0.01), ("Q8_0", None, 0.05), ("Q4_0", None, 0.4),
     ("Q4_K_M", None, 0.4)],
)  # fmt: skip
async def test_the_import_computes_what_the_checkpoint_does(
    checkpoint, root, folders, quant, scaling, tolerance
):
    config, weights = checkpoint(rope_scaling=scaling)
    file = await imported(root, folders, quant)
    model = load(EngineConfig(os.fspath(file)))
    tokens = model.vocabulary.encode("Some words, and then a few more words.")
    got, wanted = model.context.evaluate(tokens, lambda: False), forward(config, weights, tokens)
    assert np.linalg.norm(got - wanted) / np.linalg.norm(wanted) < tolerance
    kinds = {tensor.tensor_type.name for tensor in gguf.GGUFReader(file).tensors}
    assert quant.removesuffix("_M") in kinds


async def test_a_sentencepiece_vocabulary_merges_in_its_own_order(checkpoint, root, folders):
    checkpoint()
    pieces = [
        "<unk>",
        "<s>",
        "</s>",
        *(f"<0x{b:02X}>" for b in range(256)),
        "▁",
        *"abc",
        "ab",
        "bc",
    ]
    model = {"byte_fallback": True, "vocab": {p: i for i, p in enumerate(pieces)}}
    added = [{"id": i, "content": pieces[i], "special": True} for i in range(3)]
    tokenizer = {"model": {**model, "merges": ["b c", "a b"]}, "added_tokens": added}
    (root / "tokenizer.json").write_text(json.dumps(tokenizer))
    config = {"bos_token": {"content": "<s>"}, "eos_token": "</s>", "chat_template": "x"}
    (root / "tokenizer_config.json").write_text(json.dumps(config))
    file = await imported(root, folders, "F16")
    tokens = load(EngineConfig(os.fspath(file))).vocabulary.encode("abc!")
    assert [pieces[token] for token in tokens] == ["▁", "a", "bc", "<0x21>"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda root: (root / "model-2-of-2.safetensors").unlink(), "shard missing"),
        (lambda root: os.truncate(root / "model-1-of-2.safetensors", 999), "damaged"),
        (lambda root: (root / "config.json").write_text('{"model_type": "t5"}'), "is `t5`"),
        (lambda root: (root / "tokenizer.json").unlink(), "tokenizer.json cannot be read"),
    ],
)
async def test_a_bad_checkpoint_is_named_and_leaves_nothing(
    checkpoint, root, folders, damage, message
):
    checkpoint()
    damage(root)
    with pytest.raises(DeskmateError, match=message):
        await imported(root, folders, None)
    assert [path.name for path in folders.models.iterdir() if path.name != ".lock"] == []


@pytest.mark.parametrize("stage", ["Converting", "Quantizing"])
async def test_an_interrupted_import_leaves_no_model_and_the_next_one_works(
    checkpoint, root, folders, stage
):
    checkpoint()

    def interrupt(message, _):
        if message.startswith(stage):
            raise asyncio.CancelledError

    with pytest.raises(asyncio.CancelledError):
        await fetch(plan_import(root, folders.models, None), folders.models, interrupt)
    assert not (folders.models / ".partial").exists()
    whole = [file.read_bytes() for file in folders.models.glob("*.gguf")]  # if it won the race
    assert whole in ([], [(await imported(root, folders, None)).read_bytes()])
