"""How much memory a model will take, found without reading its weights."""

import ctypes
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import llama_cpp

from deskmate.engine import native
from deskmate.engine.opening import EXPERTS, new_context, number, open_model
from deskmate.engine.placement import Footprint, Plan

_CACHE_SIZE = re.compile(r": (?:ratio = .*, )?size = +([\d.]+) MiB")


class _ReadOptions(ctypes.Structure):
    _fields_ = (("no_alloc", ctypes.c_bool), ("context", ctypes.c_void_p))


def footprint_of(path: str, windows: Sequence[int]) -> Footprint:
    model = open_model(path, is_dry=True)
    try:
        blocks = number(model, "block_count")
        caches = {window: _cache_bytes(model, Plan(blocks + 1, window)) for window in windows}
    finally:
        native.free(model)
    tensors = {name: size for part in _parts(Path(path)) for name, size in _tensors(part)}
    experts = [0] * blocks
    for name, size in tensors.items():
        if found := re.match(rf"blk\.(\d+){EXPERTS}", name):
            experts[int(found[1])] += size
    return Footprint(blocks + 1, sum(tensors.values()), caches, experts)


def _cache_bytes(model: llama_cpp.llama_model_p, plan: Plan) -> int:
    """Which layers slide, share a cache or are recurrent is in llama.cpp's code, not in the file.

    Its C interface tells the resulting sizes only in the log.
    """
    lines: list[str] = []
    with native.listening(lines.append):
        new_context(model, plan, 1).close()
    return int(sum(map(float, _CACHE_SIZE.findall("".join(lines)))) * 2**20)


def _parts(path: Path) -> list[Path]:
    if not (split := re.fullmatch(r"(.*-)\d{5}(-of-(\d{5})\.gguf)", path.name)):
        return [path]
    return [path.with_name(f"{split[1]}{n + 1:05}{split[2]}") for n in range(int(split[3]))]


def _tensors(file: Path) -> Iterator[tuple[str, int]]:
    """The gguf package would take seconds to parse the vocabulary first."""
    base = native.ggml_base()
    base.gguf_init_from_file.restype = ctypes.c_void_p
    base.gguf_get_tensor_name.restype = ctypes.c_char_p
    base.gguf_get_tensor_size.restype = ctypes.c_size_t
    header = ctypes.c_void_p(base.gguf_init_from_file(os.fsencode(file), _ReadOptions(True)))
    for index in map(ctypes.c_int64, range(base.gguf_get_n_tensors(header))):
        yield (
            base.gguf_get_tensor_name(header, index).decode(),
            base.gguf_get_tensor_size(header, index),
        )
    base.gguf_free(header)
