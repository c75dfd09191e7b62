"""A GGUF's tokens and metadata."""

import ctypes
import itertools
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import llama_cpp
from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper

from deskmate.engine.messages import ESCAPE, ChatFormat, tokenizable_parts
from deskmate.errors import DeskmateError

_MID_TEXT = "\x02"
"""Merges with nothing. Some tokenizers put a space before the start of a text."""


def metadata(model: llama_cpp.llama_model_p, key: str) -> str | None:
    buffer = ctypes.create_string_buffer(256)
    found = llama_cpp.llama_model_meta_val_str(model, key.encode(), buffer, len(buffer)) >= 0
    return buffer.value.decode(errors="replace") if found else None


def _advised_sampling(model: llama_cpp.llama_model_p) -> dict[str, float]:
    keys = {"temperature": "temp", "top_p": "top_p", "top_k": "top_k", "min_p": "min_p"}
    told = {name: metadata(model, f"general.sampling.{key}") for name, key in keys.items()}
    return {name: json.loads(value) for name, value in told.items() if value}


@dataclass(frozen=True)
class InfillMarks:
    start: tuple[int, ...]
    prefix: int
    suffix: int
    middle: int
    repository: int | None
    separator: int | None


def _infill_marks(vocab: llama_cpp.llama_vocab_p) -> InfillMarks | None:
    names = ("pre", "suf", "mid", "rep", "sep")
    found = (getattr(llama_cpp, f"llama_vocab_fim_{name}")(vocab) for name in names)
    prefix, suffix, middle, *others = (token if token >= 0 else None for token in found)
    if prefix is None or suffix is None or middle is None:
        return None
    start = (llama_cpp.llama_vocab_bos(vocab),) if llama_cpp.llama_vocab_get_add_bos(vocab) else ()
    return InfillMarks(start, prefix, suffix, middle, *others)


class _GrammarVocabulary:
    """In the shape that llguidance asks for."""

    bos_token_id = None

    def __init__(
        self, pieces: list[bytes], endings: list[int], encode: Callable[[str], list[int]]
    ) -> None:
        self.tokens = [piece or b"\xff<%d>" % token for token, piece in enumerate(pieces)]
        self.eos_token_id, self.special_token_ids = endings[0], endings
        self._encode = encode

    def __call__(self, text: bytes) -> list[int]:
        return self._encode(text.decode())


class Vocabulary:
    """Safe to use from any thread."""

    def __init__(self, model: llama_cpp.llama_model_p, template: str | None = None) -> None:
        vocab = llama_cpp.llama_model_get_vocab(model)
        assert vocab is not None
        self._vocab = vocab
        ids = range(llama_cpp.llama_vocab_n_tokens(vocab))
        self._attributes = [llama_cpp.llama_vocab_get_attr(vocab, token) for token in ids]
        buffer = ctypes.create_string_buffer(4096)
        self.pieces = [
            ctypes.string_at(
                buffer, llama_cpp.llama_token_to_piece(vocab, token, buffer, len(buffer), 0, True)
            )
            for token in ids
        ]
        """What each token adds to a reply. A marker adds its spelling, and an ending nothing."""
        self.endings = frozenset(t for t in ids if llama_cpp.llama_vocab_is_eog(vocab, t))
        for token in self.endings:
            self.pieces[token] = b""
        self.infill = _infill_marks(vocab)
        is_bpe = llama_cpp.llama_vocab_type(vocab) == llama_cpp.LLAMA_VOCAB_TYPE_BPE
        self.pre_tokenizer = metadata(model, "tokenizer.ggml.pre") if is_bpe else None
        self.sampling = _advised_sampling(model)

        if template is None and (own := llama_cpp.llama_model_chat_template(model, None)):
            template = own.decode(errors="replace")
        self._markers = self._find_markers(template or "")
        spellings = sorted(self._markers, key=len, reverse=True)
        self._marker_pattern = re.compile(f"({'|'.join(map(re.escape, spellings)) or '(?!)'})")
        self.chat = ChatFormat(
            template,
            bos=self._spelling(llama_cpp.llama_vocab_bos(vocab)),
            eos=self._spelling(llama_cpp.llama_vocab_eos(vocab)),
            markers=tuple(spellings),
        )

    def _spelling(self, token: int) -> str:
        if token < 0:
            return ""
        return str(llama_cpp.llama_vocab_get_text(self._vocab, token), errors="replace")

    def _find_markers(self, template: str) -> dict[str, int]:
        """Control tokens, and added ones such as `<think>` if they structure this model's chats."""
        markers = {}
        for token, attribute in enumerate(self._attributes):
            control = attribute & llama_cpp.LLAMA_TOKEN_ATTR_CONTROL or token in self.endings
            if control or attribute & llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED:
                spelling = self._spelling(token)
                if len(spelling.strip()) > 1 and (control or spelling in template):
                    markers[spelling] = token
        return markers

    def ordinary_pieces(self) -> dict[bytes, int]:
        normal = llama_cpp.LLAMA_TOKEN_ATTR_NORMAL
        return {p: t for t, p in enumerate(self.pieces) if p and self._attributes[t] & normal}

    def is_marker(self, token: int) -> bool:
        return self._markers.get(self._spelling(token)) == token

    def encode_bytes(self, data: bytes) -> list[int]:
        """A token for each byte, as far as there is one."""
        return [*itertools.takewhile(lambda t: t >= 0, (self._bytes.get(b, -1) for b in data))]

    @cached_property
    def _bytes(self) -> dict[int, int]:
        return {piece[0]: token for token, piece in enumerate(self.pieces) if len(piece) == 1}

    def encode_prompt(self, prompt: str) -> list[int]:
        """Markers become their tokens, unless they hold `ESCAPE`."""
        tokens: list[int] = []
        for index, part in enumerate(self._marker_pattern.split(prompt)):
            if index % 2:
                tokens.append(self._markers[part])
                continue
            if tokens and self._attributes[tokens[-1]] & llama_cpp.LLAMA_TOKEN_ATTR_RSTRIP:
                part = part.lstrip()
            tokens += self._encode_escaped(part)
        bos = llama_cpp.llama_vocab_bos(self._vocab)
        if llama_cpp.llama_vocab_get_add_bos(self._vocab) and tokens[:1] != [bos]:
            tokens.insert(0, bos)
        return tokens

    def _encode_escaped(self, text: str) -> list[int]:
        tokens = self.encode(text.replace(ESCAPE, ""))
        if ESCAPE in text and not set(self._markers.values()).isdisjoint(tokens):
            # llama.cpp matches added tokens even in plain text; only a cut through them stops it.
            return [token for part in text.split(ESCAPE) for token in self.encode(part)]
        return tokens

    def encode(self, text: str) -> list[int]:
        tokens: list[int] = []
        for part in tokenizable_parts(text):
            data = part.encode(errors="replace")
            out = (llama_cpp.llama_token * (len(data) + 2))()
            count = llama_cpp.llama_tokenize(
                self._vocab, data, len(data), out, len(out), False, False
            )
            tokens += out[:count]
        return tokens

    def encode_within(self, text: str) -> list[int]:
        """For text that goes on from other text."""
        return self.encode(_MID_TEXT + text)[len(self.encode(_MID_TEXT)) :]

    @cached_property
    def _grammar_tokenizer(self) -> LLTokenizer:
        """To a grammar a marker is its spelling, so a call may hold one, in its frame or text."""
        spelt = _GrammarVocabulary(self.pieces, sorted(self.endings), self._encode_forced)
        return LLTokenizer(TokenizerWrapper(spelt), eos_token=spelt.special_token_ids)

    def _encode_forced(self, text: str) -> list[int]:
        tokens = []
        for index, part in enumerate(self._marker_pattern.split(text)):
            is_token = index % 2 and self._markers[part] not in self.endings
            tokens += [self._markers[part]] if is_token else self.encode_within(part)
        return tokens

    def matcher(self, grammar: str) -> LLMatcher:
        matcher = LLMatcher(self._grammar_tokenizer, grammar, log_level=0)
        if matcher.is_error():
            cause = matcher.get_error().splitlines()[0]
            raise DeskmateError(f"A tool's schema cannot be made into a grammar: {cause}")
        return matcher
