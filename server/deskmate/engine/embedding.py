"""An embedding model. It has an engine of its own, so a query never waits for a reply to end."""

from collections.abc import Iterator
from functools import cache

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from deskmate.engine import native
from deskmate.engine.messages import EngineConfig
from deskmate.engine.native import find_gpus
from deskmate.engine.opening import number, open_model
from deskmate.engine.processor import cores
from deskmate.errors import DeskmateError

_MOST_TOKENS = 128
_ALL_LAYERS = 999


class Embedder:
    def __init__(self, config: EngineConfig) -> None:
        on_gpu = config.gpu_layers != 0 and bool(find_gpus())
        for layers in [_ALL_LAYERS, 0] if on_gpu else [0]:
            try:
                self._open(config, layers)
                break
            except DeskmateError:
                if not layers:  # else the chat model has filled the GPU
                    raise

    def _open(self, config: EngineConfig, layers: int) -> None:
        model = open_model(config.model, layers=layers)
        self._longest = min(_MOST_TOKENS, number(model, "context_length") or _MOST_TOKENS)
        params = llama_cpp.llama_context_default_params()
        params.n_ctx = params.n_batch = params.n_ubatch = 256
        params.n_threads = params.n_threads_batch = config.threads or max(cores() // 2, 1)
        params.embeddings = True
        params.op_offload = params.offload_kqv = bool(layers)
        params.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
        handle = llama_cpp.llama_init_from_model(model, params)
        vocab = llama_cpp.llama_model_get_vocab(model)
        if not handle or not vocab:
            native.free(model)
            raise DeskmateError(f"{config.model} could not be loaded: {native.take_cause()}.")
        native.own(handle, llama_cpp.llama_free)
        if llama_cpp.llama_pooling_type(handle) <= llama_cpp.LLAMA_POOLING_TYPE_NONE:
            raise DeskmateError(f"{config.model} is no embedding model. Correct `embedding_model`.")
        self._handle, self._vocab = handle, vocab
        self._width = llama_cpp.llama_model_n_embd_out(model)

    def embed(self, texts: tuple[str, ...]) -> Iterator[NDArray[np.float32]]:
        """Vectors of length 1, one text at a time so that the caller can stop between them."""
        for text in texts:
            tokens = self._tokens(text)
            if memory := llama_cpp.llama_get_memory(self._handle):
                llama_cpp.llama_memory_clear(memory, False)
            array = (llama_cpp.llama_token * len(tokens))(*tokens)
            batch = llama_cpp.llama_batch_get_one(array, len(tokens))
            if (llama_cpp.llama_decode if memory else llama_cpp.llama_encode)(self._handle, batch):
                raise DeskmateError(f"A text could not be embedded: {native.take_cause()}.")
            found = llama_cpp.llama_get_embeddings_seq(self._handle, 0)
            vector = np.ctypeslib.as_array(found, (self._width,))
            yield vector / (np.linalg.norm(vector) or 1)

    def _tokens(self, text: str) -> list[int]:
        data = (text[:1900] or ".").encode(errors="replace")
        out = (llama_cpp.llama_token * (len(data) + 4))()
        count = llama_cpp.llama_tokenize(self._vocab, data, len(data), out, len(out), True, False)
        tokens: list[int] = out[:count]
        return tokens if count <= self._longest else tokens[: self._longest - 1] + tokens[-1:]


@cache
def word_table(file: str) -> tuple[list[str], NDArray[np.float16]] | None:
    """The whole words of a WordPiece vocabulary, and the vector that the model starts each with."""
    import gguf  # it takes a while, and only a workspace without vectors needs it

    reader = gguf.GGUFReader(file)
    if reader.fields["tokenizer.ggml.model"].contents() != "bert":
        return None
    tokens = reader.fields["tokenizer.ggml.tokens"].contents()
    [tensor] = (each for each in reader.tensors if each.name == "token_embd.weight")
    table = gguf.dequantize(tensor.data, tensor.tensor_type)[: len(tokens)]
    return [each[1:] if each[0] == "▁" else "" for each in tokens], table.astype(np.float16)
