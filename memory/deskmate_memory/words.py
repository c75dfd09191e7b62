"""The words by which turns and facts are matched."""

import re

import Stemmer

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"(?=([{_CJK}]{{2}}))|([^\W_{_CJK}]+)")
_FILLER = frozenset(
    """a about again an and any are as at be been before but by can could did do does earlier for
    from gave give had has have how i if in is it its me mention mentioned my now of on or our
    please remind s said say should so t tell that the their them then there they this to told us
    was we were what when where which who why will with would you your""".split()  # noqa: SIM905
)


def telling(text: str) -> list[str]:
    """Stemmed, without filler, and each once. Text without spaces counts as pairs of characters."""
    found = (pair or word for pair, word in _WORD.findall(text.lower()))
    stems = Stemmer.Stemmer("english").stemWords([word for word in found if word not in _FILLER])
    return list(dict.fromkeys(stems))


def asks_nothing(text: str) -> bool:
    return "?" not in text and not text.startswith("/")


def are_alike(one: str, other: str) -> bool:
    """Whether they share half the words of the longer. What that means is for a reader to say."""
    first, second = {*telling(one)}, {*telling(other)}
    return 0 < max(len(first), len(second)) <= 2 * len(first & second)
