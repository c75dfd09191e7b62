"""Checks and times the engine on a GPU: python -m scripts.gpu_check [--model FILE.gguf]

Without a model it makes one of SmolLM2-1.7B's shape with random weights. `scripts/cuda.py` builds
llama.cpp for CUDA and then runs this.
"""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from deskmate.engine.decoding import measure
from deskmate.engine.loading import LoadedModel, load
from deskmate.engine.messages import EngineConfig
from deskmate.model_store.fetch import fetch, plan_import
from scripts.random_llama import random_weights, tiny_config, write_tokenizer

SHAPE = {
    "vocab_size": 49152,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 24,
    "num_attention_heads": 32,
    "num_key_value_heads": 32,
}
LEAST_SIMILARITY = 0.99


def make_model(folder: Path) -> Path:
    config = tiny_config() | SHAPE
    source = folder / "random-weights"
    source.mkdir()
    for index, (name, weight) in enumerate(random_weights(config)):
        save_file({name: weight.astype(np.float16)}, source / f"model-{index}.safetensors")
    (source / "config.json").write_text(json.dumps(config))
    write_tokenizer(source)
    return asyncio.run(fetch(plan_import(source, folder, "Q4_0"), folder, lambda *_: None))


def similarity(left: LoadedModel, right: LoadedModel) -> float:
    """The least cosine between their logits, after a batch and after each of some single tokens."""
    tokens = left.vocabulary.encode(
        "def fibonacci(n):\n    return n if n < 2 else fibonacci(n - 1)"
    )
    cosines = []
    for batch in (tokens[:-8], *([token] for token in tokens[-8:])):
        a, b = (model.context.evaluate(batch, lambda: False)[0] for model in (left, right))
        cosines.append(float(a @ b / np.linalg.norm(a) / np.linalg.norm(b)))
    return float(np.min(cosines))


def batch_milliseconds(model: LoadedModel, size: int) -> float:
    times = []
    for _ in range(5):
        model.context.keep(0)
        started = time.perf_counter()
        model.context.evaluate(range(size), lambda: False, rows=size)
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def check(file: Path) -> list[str]:
    model = load(EngineConfig(str(file), window=2048))
    cpu = load(EngineConfig(str(file), window=2048, gpu_layers=0))
    agreement = similarity(model, cpu)
    print(f"{file.name} on {model.device}\nLogits against the CPU's: cosine {agreement:.5f}")
    for each in (model, cpu):
        speed = measure(each.context, each.context.batch, 64, lambda: False)
        print(f"{each.device}: reads {speed.prompt:.0f}, writes {speed.output:.1f} tokens/s")
    times = {size: batch_milliseconds(model, size) for size in (1, 2, 4, 8, 16, 32)}
    for size, milliseconds in times.items():
        gain = size * times[1] / milliseconds
        print(f"A batch of {size}: {milliseconds:.1f} ms, so a right draft gains {gain:.1f} times")
    faults = [] if "; all " in model.device else ["Not all layers are on a GPU."]
    return faults + ([] if agreement >= LEAST_SIMILARITY else ["The logits disagree."])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        faults = check(parser.parse_args().model or make_model(Path(scratch)))
    sys.exit("\n".join(faults) or None)
