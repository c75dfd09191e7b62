"""Opens a GGUF and places it on the GPU, the CPU or both."""

import os
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import llama_cpp
import psutil

from deskmate.engine import native
from deskmate.engine.context import Context
from deskmate.engine.messages import EngineConfig
from deskmate.engine.native import find_gpus
from deskmate.engine.placement import Footprint, Plan, describe_device, plans
from deskmate.engine.vocabulary import Vocabulary, metadata
from deskmate.errors import DeskmateError

# Progress is reported, and an interrupted prompt is kept, batch by batch.
_CPU_BATCH, _GPU_BATCH = 128, 512


@dataclass(frozen=True)
class LoadedModel:
    vocabulary: Vocabulary
    context: Context
    plan: Plan
    device: str
    notices: tuple[str, ...]
    threads: int


def load(config: EngineConfig, *, is_flash_on_cpu: bool = False) -> LoadedModel:
    gpus = find_gpus() if config.gpu_layers != 0 else []
    threads = config.threads or cores()
    header = open_model(config.model, vocab_only=True)
    footprint = _footprint(header, Path(config.model))
    llama_cpp.llama_model_free(header)
    failures: list[DeskmateError] = []
    for planned in plans(footprint, gpus, config):
        plan = replace(planned, is_flash_on_cpu=is_flash_on_cpu)
        try:
            vocabulary, context = place(config.model, plan, threads)
        except DeskmateError as error:
            print(f"{plan} failed: {error}", file=sys.stderr)
            failures.append(error)
            continue
        device = describe_device(gpus, plan, footprint.layers, threads)
        notice = f"The model did not load as planned, so it runs on the {device} with a window of "
        notice += f"{plan.window} tokens. The engine's log has the cause."
        return LoadedModel(
            vocabulary, context, plan, device, (notice,) if failures else (), threads
        )
    raise failures[-1]


def open_model(path: str, *, layers: int = 0, vocab_only: bool = False) -> llama_cpp.llama_model_p:
    native.start()
    params = llama_cpp.llama_model_default_params()
    params.n_gpu_layers, params.vocab_only = layers, vocab_only
    model: llama_cpp.llama_model_p | None = llama_cpp.llama_model_load_from_file(
        os.fsencode(path), params
    )
    if not model:
        raise DeskmateError(
            f"{path} could not be loaded: {native.take_cause()}. If the file is cut off or "
            "damaged, delete it and get it again with `deskmate model pull`."
        )
    return model


def place(path: str, plan: Plan, threads: int) -> tuple[Vocabulary, Context]:
    model = open_model(path, layers=plan.layers)
    try:
        context = _new_context(model, plan, threads)
    except DeskmateError:
        llama_cpp.llama_model_free(model)
        raise
    return Vocabulary(model), context


def second_context(loaded: LoadedModel, plan: Plan | None = None) -> Context:
    return _new_context(loaded.context.model, plan or loaded.plan, loaded.threads)


def _new_context(model: llama_cpp.llama_model_p, plan: Plan, threads: int) -> Context:
    params = llama_cpp.llama_context_default_params()
    params.n_ctx = plan.window
    params.n_batch = params.n_ubatch = _GPU_BATCH if plan.layers else _CPU_BATCH
    params.n_threads = params.n_threads_batch = threads
    params.op_offload = params.offload_kqv = bool(plan.layers)
    params.type_k = params.type_v = getattr(llama_cpp, f"GGML_TYPE_{plan.cache.upper()}")
    flash = f"LLAMA_FLASH_ATTN_TYPE_{plan.flash_attention.upper()}"
    params.flash_attn_type, params.swa_full = getattr(llama_cpp, flash), False
    handle = llama_cpp.llama_init_from_model(model, params)
    if not handle:
        raise DeskmateError(
            f"There is no room for a window of {plan.window} tokens: {native.take_cause()}. "
            "Lower the `window` setting, or choose a smaller model."
        )
    if not llama_cpp.llama_get_memory(handle):
        llama_cpp.llama_free(handle)
        raise DeskmateError("This model does not generate text. Choose a chat model.")
    is_one_way = (
        llama_cpp.llama_model_is_recurrent(model)
        or llama_cpp.llama_model_is_hybrid(model)
        or llama_cpp.llama_model_n_swa(model)
    )
    size = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))
    return Context(handle, plan.window, size, can_rewind=not is_one_way)


def number(model: llama_cpp.llama_model_p, key: str) -> int:
    value = metadata(model, f"{metadata(model, 'general.architecture')}.{key}") or ""
    return int(value) if value.isdigit() else 0


def _footprint(model: llama_cpp.llama_model_p, path: Path) -> Footprint:
    blocks, heads = number(model, "block_count"), number(model, "attention.head_count") or 1
    width = number(model, "attention.key_length") or number(model, "embedding_length") // heads
    cached_heads = number(model, "attention.head_count_kv") or heads
    cached_blocks = blocks // (number(model, "full_attention_interval") or 1)
    stem = re.sub(r"\d{5}-of-\d{5}\.gguf$", "", path.name)
    parts = [p for p in path.parent.iterdir() if p.name.startswith(stem) and p.suffix == ".gguf"]
    return Footprint(
        layers=blocks + 1,
        weight_bytes=sum(part.stat().st_size for part in parts or [path]),
        cached_values=2 * cached_blocks * cached_heads * width,  # keys and values
        longest_window=number(model, "context_length"),
    )


def cores() -> int:
    """Hyperthreads add nothing to matrix work, but a small virtual machine has little else."""
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(allowed, max(psutil.cpu_count(logical=False) or allowed, 4))
