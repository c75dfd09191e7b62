"""Quantizes a GGUF with llama.cpp, which chooses each tensor's type."""

import ctypes
import os
import re
from collections.abc import Callable
from pathlib import Path

import llama_cpp

from deskmate.engine import native
from deskmate.errors import DeskmateError

_TENSOR_LINE = re.compile(r"\[\s*(\d+)/\s*(\d+)\]")


def quantize(source: Path, target: Path, kind: str, report: Callable[[float], None]) -> None:
    def listen(line: str) -> None:
        if match := _TENSOR_LINE.match(line):
            report(int(match[1]) / int(match[2]))

    native.start()
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
    params.max_buf_size = 256 * 2**20
    paths = os.fsencode(source), os.fsencode(target)
    with native.listening(listen):
        failed = llama_cpp.llama_model_quantize(*paths, ctypes.pointer(params))
    if failed:
        raise DeskmateError(f"Quantizing failed: {native.take_cause()}.")
