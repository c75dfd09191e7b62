"""Runs in the new environment: loads a tiny model on a back end, and decodes with it.

It prints the instructions that the processor has and the build does not use, if there are any.
"""

import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np

from deskmate.engine import native
from deskmate.engine.loading import place
from deskmate.engine.placement import Plan
from deskmate.errors import DeskmateError

_WIDTH = 64
_MATRICES = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")


def write_model(file: Path) -> None:
    """Quantized, so that the kernels that need newer instructions run."""
    writer = gguf.GGUFWriter(file, "llama")
    sizes = {"context_length": 512, "embedding_length": _WIDTH, "feed_forward_length": _WIDTH}
    for key, value in {**sizes, "block_count": 1, "attention.head_count": 1}.items():
        writer.add_uint32(f"llama.{key}", value)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list([*gguf.vocab.bytes_to_unicode().values(), "or"])
    writer.add_token_merges(["o r"])
    random, kind = np.random.default_rng(0), gguf.GGMLQuantizationType.Q4_0
    rows = {"token_embd": 257, **{f"blk.0.{name}": _WIDTH for name in _MATRICES}}
    for name, count in rows.items():
        weight = random.standard_normal((count, _WIDTH), np.float32) / np.float32(8)
        writer.add_tensor(f"{name}.weight", gguf.quantize(weight, kind), raw_dtype=kind)
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(_WIDTH, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def check(file: Path, *, on_gpu: bool) -> None:
    if on_gpu and not native.find_gpus():
        raise DeskmateError("llama.cpp finds no GPU")
    context = place(str(file), Plan(2 if on_gpu else 0, 512), 1)[1]
    if not np.isfinite(context.evaluate(range(32), lambda: False)).all():
        raise DeskmateError("its results are not numbers")


def has_unused_avx512() -> bool:
    found = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    return "X86_V4" in found and "AVX512 = 1" not in native.build_features()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_model(model := Path(scratch, "tiny.gguf"))
        try:
            check(model, on_gpu=sys.argv[1] != "cpu")
        except DeskmateError as error:
            sys.exit(f"\n\n{error}")
        finally:
            native.free_all()  # Windows deletes no file that is mapped
    if sys.argv[1] == "cpu" and has_unused_avx512():
        print("AVX-512")
