"""Makes questions stand alone: a follow-up gets its subject, and several parts come apart."""

import re
from collections.abc import Callable

from deskmate_tools.search.query import identifiers
from deskmate_tools.search.terms import FILLER, words

_PRONOUN = re.compile(
    r"\b(?:(its|their)|(?:that|this) (?:one|function|method|class|exception)|it|them|they)\b", re.I
)
_ASKING = r"(?:what|which|where|who|how|when|why)\b"
_BETWEEN_PARTS = re.compile(
    rf"(?<=\?)\s+(?:(?:and|also),? )?(?=[\w ]{{0,12}}{_ASKING})"
    rf"|[,;]? and (?=(?:(?:in|on|from|to|by) )?{_ASKING})",
    re.IGNORECASE,
)
_MOST_PARTS = 4


def parts_of(text: str) -> list[str]:
    """One question, unless it plainly holds several."""
    if len(text) > 600 or "\n" in text or "`" * 3 in text:
        return [text]
    parts = [part.strip(" ,;?") for part in _BETWEEN_PARTS.split(text)]
    asks = all(re.search(_ASKING, part, re.I) and _has_a_subject(part) for part in parts)
    if not asks or not 1 < len(parts) <= _MOST_PARTS:
        return [text]
    return [f"{part[0].upper()}{part[1:]}?" for part in parts]


def _has_a_subject(part: str) -> bool:
    said = words(part.rpartition(". ")[2].lower())
    return len(said) > 2 and not FILLER.issuperset(said)


def standalone(text: str, question: str, answer: str, is_defined: Callable[[str], bool]) -> str:
    """`question` and `answer` are what came before."""
    text = re.sub(r"^\W*(and|so|then),? ", "", text, flags=re.IGNORECASE)
    asked, said = _names(question), [name for name in _names(answer) if name not in question]
    # "Which function…" is about what the answer names; "What does f do?" is about f.
    seeks_a_name = re.search(r"\bwhich\b|^\W*(who|what (function|class|exc))", question, re.I)
    candidates = said + asked if seeks_a_name else asked + said
    subject = next(filter(is_defined, candidates[:12]), None)
    if subject and _PRONOUN.search(text):
        return _PRONOUN.sub(lambda it: f"`{subject}`'s" if it[1] else f"`{subject}`", text, count=1)
    return text if question.startswith("/") else f"{text} {question}"


def _names(text: str) -> list[str]:
    code, said = identifiers(text), words(text[:1000])
    # A sentence's first word has a capital whatever it is, but an answer may be just a name.
    rest = said[len(said) > 2 :]
    named = [w for w in rest if w[0].isupper() and w.lower() not in FILLER and w not in code]
    return list(dict.fromkeys([word for word in said if word in code] + named))
