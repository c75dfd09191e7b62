"""Counts a model's tokens in this process, with tiktoken over the GGUF's own vocabulary."""

import re
from collections.abc import Callable, Iterable

import tiktoken

from deskmate.engine.messages import ESCAPE, tokenizable_parts

_ENDINGS = r"'s|'t|'re|'ve|'m|'ll|'d"


def _modern_pattern(letter: str, digits: str) -> str:
    return (
        rf"(?i:{_ENDINGS})|[^\r\n\p{{L}}\p{{N}}]?[{letter}]+|\p{{N}}{digits}"
        rf"| ?[^\s{letter}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )


PATTERNS = {
    "smollm": rf"\p{{N}}|{_ENDINGS}| ?\p{{L}}+| ?[^\s\p{{L}}\p{{N}}]+|\s+(?![^\s\p{{N}}])|\s+",
    "qwen2": _modern_pattern(r"\p{L}", ""),
    "qwen35": _modern_pattern(r"\p{L}\p{M}", ""),
    **dict.fromkeys(("llama-bpe", "smaug-bpe", "dbrx"), _modern_pattern(r"\p{L}", "{1,3}")),
}
"""How each family splits text before merging, by the GGUF's name for its pre-tokenizer."""


def tiktoken_counter(
    pre_tokenizer: str, pieces: dict[bytes, int], markers: Iterable[str]
) -> Callable[[str], int]:
    """Counts a rendered prompt: a marker is one token, unless it is escaped."""
    ranks = dict(pieces)
    spare = max(ranks.values()) + 1
    for byte in range(256):  # some vocabularies lack a few bytes, and tiktoken panics on those
        ranks.setdefault(bytes([byte]), spare + byte)
    encoding = tiktoken.Encoding(
        pre_tokenizer, pat_str=PATTERNS[pre_tokenizer], mergeable_ranks=ranks, special_tokens={}
    )
    marker = re.compile("|".join(map(re.escape, markers)) or "(?!)")

    def count_plain(text: str) -> int:
        return sum(len(encoding.encode_ordinary(part)) for part in tokenizable_parts(text))

    def count(prompt: str) -> int:
        parts = marker.split(prompt)
        return len(parts) - 1 + sum(count_plain(part.replace(ESCAPE, "")) for part in parts)

    return count
