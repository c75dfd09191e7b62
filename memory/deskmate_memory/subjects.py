"""Tells from English wording whether one statement takes the place of another."""

import os
import re

from deskmate_memory.words import telling

_NOISE = frozenset("the a an our my now actually currently instead please again".split())  # noqa: SIM905
_DENIAL = frozenset(["never", "not", "no", "don't", "stop"])
_POLARITY = _DENIAL | {"always", "do", "longer", "anymore"}
_ONE_VALUE = frozenset(
    "is listen live go goes deploy indent answer reply target expire start".split()  # noqa: SIM905
)
_MANY_VALUES = frozenset(["use", "run", "prefer", "write", "has", "have", "call"])
_LINKS = _ONE_VALUE | _MANY_VALUES | {"="}
_QUALIFIERS = {"for", "when", "if", "unless", "except"}
_LABEL = re.compile(r"^\W*(note|todo|tip|rule|fyi|important|reminder|update|correction): ")
_FORMER = re.compile(r"(?:, not| instead of| rather than) (.+)$|(?<=ed) from (.+?)(?= to )")
_CHANGE = re.compile(
    r"\b(now|instead|no (longer|more)|any ?more"
    r"|(chang|mov|replac|switch|swap|migrat|renam|drop|cancel|stop)\w*)\b",
    re.IGNORECASE,
)


def asks_nothing(text: str) -> bool:
    return "?" not in text and not text.startswith("/")


def tells_of_a_change(text: str) -> bool:
    return asks_nothing(text) and _CHANGE.search(text) is not None


def same_subject(old: str, new: str) -> bool:
    """Whether two statements differ only in their value. In doubt they do not, and both stay."""
    (first, _), (second, former) = _frame(old), _frame(new)
    if [w for w in first if w not in _POLARITY] == [w for w in second if w not in _POLARITY]:
        return True
    head = list(os.path.commonprefix([first, second]))
    rests = [words[len(head) :] for words in (first, second)]
    tail = list(os.path.commonprefix([rest[::-1] for rest in rests]))
    was, now = (rest[: len(rest) - len(tail)] for rest in rests)
    if head and was and was == former:
        return True
    link = next((index for index, word in enumerate(head) if word in _LINKS), None)
    if link is None or not (was and now) or _DENIAL.intersection(head):
        return False
    has_subject = bool(telling(" ".join(w for w in head + tail if w not in _LINKS | _POLARITY)))
    is_plain = _has_digit(now) or tells_of_a_change(new)
    if head[link] in _MANY_VALUES:
        has_one_value = has_subject and (is_plain or head[-1] in ("on", "at"))
    else:
        has_one_value = head[link] != "is" or (has_subject and (is_plain or len(was) == len(now)))
    return (
        has_one_value
        and not _has_digit(head[link + 1 :])
        and _has_digit(was) == _has_digit(now)
        and _QUALIFIERS.isdisjoint(head[link + 1 :] + was + now)
        and max(len(was), len(now)) <= 3
    )


def _frame(text: str) -> tuple[list[str], list[str]]:
    """Its words, and apart from them the former value if it names one."""
    text = _LABEL.sub("", text.lower())
    former = _FORMER.search(text)
    text = re.sub(
        r"\b(are|should be|must be|(has |was )?(changed|moved) to)\b|: ",
        " is ",
        _FORMER.sub("", text),
    )
    return _words(text), _words(former[1] or former[2]) if former else []


def _words(text: str) -> list[str]:
    said = [word.strip(".,;!\"'`") for word in text.split()]
    return [
        w[:-1] if w[:-1] in _LINKS and w[-1] == "s" else w for w in said if w and w not in _NOISE
    ]


def _has_digit(words: list[str]) -> bool:
    return any(character.isdigit() for word in words for character in word)
