"""A small model answers in English unless it is asked otherwise."""

import re

from deskmate_tools.search.terms import FILLER, words

# Only these scripts tell their language. Kana go first, since Japanese has Chinese signs too.
_BY_SCRIPT = {
    "[\uac00-\ud7af]": "한국어로 답하세요.",
    "[\u3040-\u30ff]": "日本語で答えてください。",
    "[\u4e00-\u9fff]": "请用中文回答。",
}
_ANY = "Answer in the same language as the question."
_NOT_PROSE = re.compile(r"```.*?```|`[^`]*`|\"[^\"]*\"|(?<!\S)\S*\w[./_(]\w[!-~]*", re.DOTALL)


def language_hint(question: str) -> str:
    """Empty for English. It names no language that it could be wrong about."""
    prose = _NOT_PROSE.sub(" ", question[:2000].lower())
    said = set(words(prose))
    english, latin = len(said & FILLER), len(re.findall(r"[a-z]{2,}", prose))
    for script, hint in _BY_SCRIPT.items():
        if english < 2 and len(re.findall(script, prose)) > latin:
            return hint
    has_other_letters = any(each.isalpha() and not each.isascii() for each in prose)
    return _ANY if has_other_letters or (latin > 3 and not english) else ""
