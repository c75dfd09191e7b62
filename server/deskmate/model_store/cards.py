"""The sampling that a model's makers advise, for a GGUF that does not say."""

import re

_CARDS: dict[str, dict[str, float]] = {
    r"qwen3.*(coder|instruct-2507)": {"temperature": 0.7, "top_p": 0.8, "top_k": 20},
    r"qwen3": {"temperature": 0.6, "top_p": 0.95, "top_k": 20},
    r"gpt-oss": {"temperature": 1, "top_p": 1},
}


def advised_for(name: str) -> dict[str, float]:
    return next((card for each, card in _CARDS.items() if re.search(each, name, re.I)), {})
