"""llama.cpp's process-wide state: its log and its devices."""

import ctypes
import dataclasses
import json
import sys
from collections import deque
from collections.abc import Callable

import llama_cpp
from llama_cpp._ggml import libggml

from deskmate.engine.messages import Gpu

_WARNING, _ERROR = 3, 4
_DISCRETE, _INTEGRATED = 1, 2


class NativeLog:
    """Starts llama.cpp and keeps its errors, which its API reports only as a null pointer.

    Keep the object for as long as llama.cpp runs: it owns the callback.
    """

    def __init__(self, listen: Callable[[str], None] = lambda line: None) -> None:
        self._errors: deque[str] = deque(maxlen=8)
        self._listen = listen
        self._callback = llama_cpp.llama_log_callback(self._record)
        llama_cpp.llama_log_set(self._callback, ctypes.c_void_p(0))
        llama_cpp.llama_backend_init()

    def _record(self, level: int, text: bytes, _: object) -> None:
        line = text.decode(errors="replace")
        self._listen(line)
        if level == _ERROR:
            self._errors.append(line.strip())
        if level in (_WARNING, _ERROR):
            print(line, end="", file=sys.stderr, flush=True)

    def take_cause(self) -> str:
        """The first error since the last call: later ones only report that their callee failed."""
        cause = self._errors[0] if self._errors else "llama.cpp gave no reason"
        self._errors.clear()
        return cause.split(": ", 1)[-1].rstrip(".")


def find_gpus() -> list[Gpu]:
    """The GPUs that this build would use. As in llama.cpp, discrete ones displace integrated."""
    # Windows finds a symbol only in the library that defines it.
    base = libggml if sys.platform != "win32" else ctypes.CDLL("ggml-base.dll")
    libggml.ggml_backend_dev_count.restype = ctypes.c_size_t
    libggml.ggml_backend_dev_get.restype = ctypes.c_void_p
    base.ggml_backend_dev_description.restype = ctypes.c_char_p
    found: dict[int, list[Gpu]] = {}
    for index in range(libggml.ggml_backend_dev_count()):
        device = ctypes.c_void_p(libggml.ggml_backend_dev_get(ctypes.c_size_t(index)))
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        base.ggml_backend_dev_memory(device, ctypes.byref(free), ctypes.byref(total))
        name = base.ggml_backend_dev_description(device).decode(errors="replace")
        kind = base.ggml_backend_dev_type(device)
        found.setdefault(kind, []).append(Gpu(name, free.value, total.value))
    return found.get(_DISCRETE) or found.get(_INTEGRATED, [])


if __name__ == "__main__":
    log = NativeLog()
    print(json.dumps([dataclasses.asdict(gpu) for gpu in find_gpus()]))
