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
from deskmate.model_store.fetch import fetch, plan_import
from scripts.random_llama import random_weights, tiny_config, write_tokenizer

pytestmark = pytest.mark.slow
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8,
    "low_freq_factor": 1,
    "high_freq_factor": 4,
    "original_max_position_embeddings": 32,
}
SMOLLM3 = {"model_type": "smollm3", "num_hidden_layers": 4, "no_rope_layers": [1, 1, 1, 0]}
GRANITE = {
    "model_type": "granitemoehybrid",
    "layer_types": ["attention"] * 2,
    "attention_multiplier": 0.3,
    "embedding_multiplier": 12,
    "residual_multiplier": 0.26,
    "logits_scaling": 4,
}


def as_granite(weights):
    saved = {n.replace("mlp.down_proj", "shared_mlp.output_linear"): w for n, w in weights.items()}
    for gate in [name for name in saved if "gate_proj" in name]:
        halves = saved.pop(gate), saved.pop(gate.replace("gate_proj", "up_proj"))
        saved[gate.replace("mlp.gate_proj", "shared_mlp.input_linear")] = np.concatenate(halves)
    return saved


@pytest.fixture
def checkpoint(root):
    def make(**changes):
        config = {**tiny_config(), **changes}
        weights = {n: w.astype(ml_dtypes.bfloat16) for n, w in random_weights(config)}
        saved = as_granite(weights) if "logits_scaling" in config else weights
        names = list(saved)
        for part, shard in enumerate((names[:5], names[5:]), 1):
            save_file({n: saved[n] for n in shard}, root / f"model-{part}-of-2.safetensors")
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

    scale = config.get("attention_multiplier", width**-0.5)
    residual = config.get("residual_multiplier", 1)
    x = weights["model.embed_tokens.weight"][tokens] * config.get("embedding_multiplier", 1)
    for n in range(config["num_hidden_layers"]):
        layer = f"model.layers.{n}"

        def project(x, name, layer=layer):
            return x @ weights[f"{layer}.{name}_proj.weight"].T

        h = norm(x, f"{layer}.input_layernorm")
        q, k, v = (project(h, f"self_attn.{n}").reshape(len(x), -1, width) for n in "qkv")
        if "no_rope_layers" not in config or config["no_rope_layers"][n]:
            q, k = rotate(q), rotate(k)
        k, v = (np.repeat(t, heads // shared, 1) for t in (k, v))
        odds = np.tril(np.exp(np.einsum("qhd,khd->hqk", q, k) * scale))
        mixed = np.einsum("hqk,khd->qhd", odds / odds.sum(-1, keepdims=True), v)
        x = x + residual * project(mixed.reshape(len(x), -1), "self_attn.o")
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate = project(h, "mlp.gate")
        x = x + residual * project(gate / (1 + np.exp(-gate)) * project(h, "mlp.up"), "mlp.down")
    logits = norm(x, "model.norm")[-1] @ weights["model.embed_tokens.weight"].T
    return logits / config.get("logits_scaling", 1)


@pytest.mark.parametrize(
    ("quant", "changes", "tolerance"),
    [("F16", {}, 0.01), ("F16", {"rope_scaling": LLAMA3}, 0.01), ("F16", SMOLLM3, 0.01),
     ("F16", GRANITE, 0.01), ("Q8_0", {}, 0.05), ("Q4_0", {}, 0.4), ("Q4_K_M", {}, 0.4)],
)  # fmt: skip
async def test_the_import_computes_what_the_checkpoint_does(
    checkpoint, root, folders, quant, changes, tolerance
):
    config, weights = checkpoint(**changes)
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


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (GRANITE | {"layer_types": ["mamba", "attention"]}, "Mamba layers"),
        (SMOLLM3 | {"no_rope_layers": [0, 1, 1, 1]}, "no_rope_layers"),
    ],
)
async def test_a_relative_that_would_run_wrongly_is_refused(
    checkpoint, root, folders, changes, message
):
    checkpoint(**changes)
    with pytest.raises(DeskmateError, match=message):
        await imported(root, folders, None)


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
