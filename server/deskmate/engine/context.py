"""A loaded model's cache: the tokens that it has evaluated, and the logits that follow them."""

import ctypes
from collections.abc import Callable, Sequence

import llama_cpp
import numpy as np

from deskmate.engine.native import NativeLog
from deskmate.engine.sampler import Logits
from deskmate.errors import DeskmateError

_ABORTED = 2


class InterruptedWorkError(Exception):
    """The work was cancelled, or has to give way."""


class Context:
    """Use from one thread only."""

    def __init__(
        self,
        handle: llama_cpp.llama_context_p,
        window: int,
        batch: int,
        vocabulary_size: int,
        log: NativeLog,
    ) -> None:
        memory = llama_cpp.llama_get_memory(handle)
        assert memory is not None
        self._handle, self._memory, self._log = handle, memory, log
        self._vocabulary_size = vocabulary_size
        self.window = window
        self.batch = batch
        self.tokens: list[int] = []

    def keep(self, count: int) -> None:
        """Forget all but the first `count` tokens, or everything if the model cannot do that."""
        if count and llama_cpp.llama_memory_seq_rm(self._memory, 0, count, -1):
            del self.tokens[count:]
        else:
            llama_cpp.llama_memory_clear(self._memory, False)
            self.tokens.clear()

    def evaluate(self, tokens: Sequence[int], interrupted: Callable[[], bool]) -> Logits:
        """Append at most one batch. The logits are valid until the next call."""
        if interrupted():
            raise InterruptedWorkError
        # The callback runs after every graph node, which one token is too quick to be worth.
        abort = llama_cpp.ggml_abort_callback(lambda _: interrupted())
        if len(tokens) > 1:
            llama_cpp.llama_set_abort_callback(self._handle, abort, ctypes.c_void_p())
        array = (llama_cpp.llama_token * len(tokens))(*tokens)
        code = llama_cpp.llama_decode(
            self._handle, llama_cpp.llama_batch_get_one(array, len(tokens))
        )
        llama_cpp.llama_synchronize(self._handle)
        llama_cpp.llama_set_abort_callback(
            self._handle, llama_cpp.ggml_abort_callback(), ctypes.c_void_p()
        )
        if code:
            cause = self._log.take_cause()
            self.keep(len(self.tokens) if code == _ABORTED else 0)
            if code == _ABORTED:
                raise InterruptedWorkError
            raise DeskmateError(
                f"The model could not evaluate the prompt: {cause}. "
                "If memory is short, lower the `window` or `gpu_layers` setting."
            )
        self.tokens += tokens
        logits = llama_cpp.llama_get_logits_ith(self._handle, -1)
        return np.ctypeslib.as_array(logits, (self._vocabulary_size,))
