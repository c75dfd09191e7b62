"""Writes a BERT sentence-embedding checkpoint as an F16 GGUF."""

from collections.abc import Callable
from pathlib import Path

import gguf
import numpy as np

from deskmate.errors import DeskmateError
from deskmate.model_store.convert.checkpoint import Checkpoint

_POOLING_FILE = "1_Pooling/config.json"


def write_bert(checkpoint: Checkpoint, target: Path, report: Callable[[float], None]) -> None:
    config = checkpoint.config
    if not (checkpoint.folder / _POOLING_FILE).exists():
        raise DeskmateError(
            f"This BERT checkpoint has no {_POOLING_FILE}, so it is no sentence-embedding model."
        )
    by_first_token = checkpoint.read_json(_POOLING_FILE).get("pooling_mode_cls_token")
    writer = gguf.GGUFWriter(target, "bert")
    writer.add_pooling_type(gguf.PoolingType.CLS if by_first_token else gguf.PoolingType.MEAN)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_causal_attention(False)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    _add_word_pieces(writer, checkpoint)
    mapping = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for index, (source, shape) in enumerate(checkpoint.shapes.items()):
        name = mapping.get_name(source.removeprefix("bert."), try_suffixes=(".weight", ".bias"))
        if name and "pooler" not in source:
            is_matrix = len(shape) > 1 and name.startswith(("blk.", "token_embd."))
            writer.add_tensor(
                name, checkpoint.tensor(source, np.float16 if is_matrix else np.float32)
            )
        report((index + 1) / len(checkpoint.shapes))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_word_pieces(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    tokenizer = checkpoint.read_json("tokenizer.json")
    if tokenizer["model"]["type"] != "WordPiece":
        raise DeskmateError("This checkpoint's tokenizer is not supported. Pull a GGUF of it.")
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    special = {added["content"] for added in tokenizer["added_tokens"]}
    pieces = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("bert")
    # BERT marks the pieces that go on with a word, and llama.cpp those that start one.
    writer.add_token_list(
        [p if p in special else p[2:] if p.startswith("##") else f"▁{p}" for p in pieces]
    )
    writer.add_token_types(
        [gguf.TokenType["CONTROL" if p in special else "NORMAL"] for p in pieces]
    )
    writer.add_token_type_count(checkpoint.config["type_vocab_size"])
    writer.add_bos_token_id(ids["[CLS]"])
    writer.add_sep_token_id(ids["[SEP]"])
    writer.add_unk_token_id(ids["[UNK]"])
    writer.add_pad_token_id(ids["[PAD]"])
