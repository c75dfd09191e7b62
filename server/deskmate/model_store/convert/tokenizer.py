"""Writes a Llama-family tokenizer into a GGUF."""

import json
import re
from typing import Any

import gguf

from deskmate.errors import DeskmateError
from deskmate.model_store.convert.checkpoint import Checkpoint

# These split text as Llama 3 does, but under its name llama.cpp would also skip merges.
_SPLITS_LIKE_LLAMA3 = {"smollm3": "smaug-bpe", "granite": "dbrx"}


def add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Checkpoint, architecture: str) -> None:
    tokenizer = checkpoint.read_json("tokenizer.json")
    config = checkpoint.read_json("tokenizer_config.json")
    model = tokenizer["model"]
    ids: dict[str, int] = dict(model["vocab"])
    size = checkpoint.config["vocab_size"]
    tokens = [f"[PAD{index}]" for index in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for token, index in ids.items():
        is_byte = re.fullmatch(r"<0x[0-9A-F]{2}>", token)
        tokens[index], kinds[index] = token, gguf.TokenType["BYTE" if is_byte else "NORMAL"]
    for added in tokenizer["added_tokens"]:
        ids[added["content"]] = index = added["id"]
        tokens[index] = added["content"]
        kinds[index] = gguf.TokenType["CONTROL" if added["special"] else "USER_DEFINED"]
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)

    merges = [m.split(" ") if isinstance(m, str) else m for m in model["merges"]]
    if model.get("byte_fallback"):
        # llama.cpp runs SentencePiece vocabularies by score: the earlier a merge, the higher.
        ranks = {"".join(pair): rank for rank, pair in reversed(list(enumerate(merges)))}
        writer.add_tokenizer_model("llama")
        writer.add_token_scores([-float(ranks.get(token, len(merges))) for token in tokens])
    else:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(_pre_tokenizer(tokenizer["pre_tokenizer"], architecture))
        writer.add_token_merges([" ".join(pair) for pair in merges])

    bos, eos = (_spelling(config.get(key)) for key in ("bos_token", "eos_token"))
    if bos in ids:
        writer.add_bos_token_id(ids[bos])
    writer.add_eos_token_id(ids[eos])
    writer.add_add_bos_token("SpecialToken" in json.dumps(tokenizer.get("post_processor")))
    file = checkpoint.folder / "chat_template.jinja"
    template = file.read_text("utf-8") if file.exists() else config.get("chat_template")
    if not template:
        raise DeskmateError("The checkpoint has no chat template. Import an instruct model.")
    writer.add_chat_template(template)


def _spelling(token: Any) -> str:
    return str(token["content"] if isinstance(token, dict) else token)


def _pre_tokenizer(description: dict[str, Any], architecture: str) -> str:
    steps = description.get("pretokenizers", [description])
    match [step["type"] for step in steps]:
        case ["Digits", "ByteLevel"]:
            return "smollm"
        case ["Split", "ByteLevel"] if r"\p{N}{1,3}| ?" in steps[0]["pattern"].get("Regex", ""):
            return _SPLITS_LIKE_LLAMA3.get(architecture, "llama-bpe")
        case ["ByteLevel"]:
            return "gpt-2"
    raise DeskmateError("This checkpoint's tokenizer is not supported. Pull a GGUF of the model.")
