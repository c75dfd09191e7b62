"""Opens a GGUF and places it on the GPU, the CPU or both."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import llama_cpp
import psutil

from deskmate.engine.context import Context
from deskmate.engine.messages import EngineConfig
from deskmate.engine.native import NativeLog, find_gpus
from deskmate.engine.placement import Footprint, describe_device, layers_to_try
from deskmate.engine.vocabulary import Vocabulary, metadata
from deskmate.errors import DeskmateError

_CPU_WINDOW, _GPU_WINDOW = 8192, 16384
# Progress is reported, and an interrupted prompt is kept, batch by batch.
_CPU_BATCH, _GPU_BATCH = 128, 512


@dataclass(frozen=True)
class LoadedModel:
    vocabulary: Vocabulary
    context: Context
    device: str


def load(config: EngineConfig, log: NativeLog) -> LoadedModel:
    gpus = find_gpus() if config.gpu_layers != 0 else []
    threads = config.threads or cores()
    header = open_model(config.model, log, vocab_only=True)
    wanted = config.window or (_GPU_WINDOW if gpus else _CPU_WINDOW)
    window = min(wanted, number(header, "context_length") or wanted)
    footprint = _footprint(header, Path(config.model), window)
    llama_cpp.llama_model_free(header)

    attempts = [config.gpu_layers] if config.gpu_layers else list(layers_to_try(footprint, gpus))
    for layers in attempts:
        try:
            vocabulary, context = _place(config.model, layers if gpus else 0, window, threads, log)
        except DeskmateError as error:
            if layers == attempts[-1]:
                raise
            print(f"{layers} layers did not fit on the GPU: {error}", file=sys.stderr)
        else:
            break
    return LoadedModel(
        vocabulary, context, describe_device(gpus, layers, footprint.layers, threads)
    )


def open_model(
    path: str, log: NativeLog, *, layers: int = 0, vocab_only: bool = False
) -> llama_cpp.llama_model_p:
    params = llama_cpp.llama_model_default_params()
    params.n_gpu_layers, params.vocab_only = layers, vocab_only
    model: llama_cpp.llama_model_p | None = llama_cpp.llama_model_load_from_file(
        os.fsencode(path), params
    )
    if not model:
        raise DeskmateError(
            f"{path} could not be loaded: {log.take_cause()}. If the file is cut off or damaged, "
            "delete it and get it again with `deskmate model pull`."
        )
    return model


def _place(
    path: str, layers: int, window: int, threads: int, log: NativeLog
) -> tuple[Vocabulary, Context]:
    model = open_model(path, log, layers=layers)
    params = llama_cpp.llama_context_default_params()
    params.n_ctx = window
    params.n_batch = params.n_ubatch = _GPU_BATCH if layers else _CPU_BATCH
    params.n_threads = params.n_threads_batch = threads
    params.op_offload = params.offload_kqv = bool(layers)
    handle = llama_cpp.llama_init_from_model(model, params)
    if not handle:
        llama_cpp.llama_model_free(model)
        raise DeskmateError(
            f"There is no room for a window of {window} tokens: {log.take_cause()}. "
            "Lower the `window` setting, or choose a smaller model."
        )
    if not llama_cpp.llama_get_memory(handle):
        raise DeskmateError(f"{path} does not generate text. Choose a chat model.")
    vocabulary = Vocabulary(model)
    return vocabulary, Context(handle, window, params.n_batch, len(vocabulary.pieces), log)


def number(model: llama_cpp.llama_model_p, key: str) -> int:
    value = metadata(model, f"{metadata(model, 'general.architecture')}.{key}") or ""
    return int(value) if value.isdigit() else 0


def _footprint(model: llama_cpp.llama_model_p, path: Path, window: int) -> Footprint:
    blocks, heads = number(model, "block_count"), number(model, "attention.head_count") or 1
    width = number(model, "attention.key_length") or number(model, "embedding_length") // heads
    cached_heads = number(model, "attention.head_count_kv") or heads
    cached_blocks = blocks // (number(model, "full_attention_interval") or 1)
    stem = re.sub(r"\d{5}-of-\d{5}\.gguf$", "", path.name)
    parts = [p for p in path.parent.iterdir() if p.name.startswith(stem) and p.suffix == ".gguf"]
    return Footprint(
        layers=blocks + 1,
        weight_bytes=sum(part.stat().st_size for part in parts or [path]),
        cache_bytes=window * cached_blocks * cached_heads * width * 4,  # keys and values in F16
    )


def cores() -> int:
    """Hyperthreads add nothing to matrix work, but a small virtual machine has little else."""
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(allowed, max(psutil.cpu_count(logical=False) or allowed, 4))
