"""Prints what a GGUF's header says of chats and of infill. No weights are read."""

import dataclasses
import json
import sys

import llama_cpp

from deskmate.engine.loading import open_model
from deskmate.engine.vocabulary import Vocabulary
from deskmate.errors import DeskmateError

if __name__ == "__main__":
    try:
        model = open_model(sys.argv[1], vocab_only=True)
    except DeskmateError as error:
        sys.exit(str(error))
    vocabulary = Vocabulary(model)
    marks = (llama_cpp.llama_vocab_fim_pre, llama_cpp.llama_vocab_fim_suf)
    vocab = llama_cpp.llama_model_get_vocab(model)
    can_fill = all(mark(vocab) >= 0 for mark in (*marks, llama_cpp.llama_vocab_fim_mid))
    print(json.dumps([dataclasses.asdict(vocabulary.chat), can_fill]))
