"""Prints what a GGUF's header says of chats and of infill. No weights are read."""

import dataclasses
import json
import sys

from deskmate.engine.opening import open_model
from deskmate.engine.vocabulary import Vocabulary
from deskmate.errors import DeskmateError

if __name__ == "__main__":
    try:
        model = open_model(sys.argv[1], vocab_only=True)
    except DeskmateError as error:
        sys.exit(str(error))
    vocabulary = Vocabulary(model)
    print(json.dumps([dataclasses.asdict(vocabulary.chat), bool(vocabulary.infill)]))
