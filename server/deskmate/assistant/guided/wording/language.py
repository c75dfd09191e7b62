"""A small model answers in English unless it is asked otherwise, in the language that is wanted."""

import re

from deskmate_tools.search.terms import FILLER, words

_BY_SCRIPT = {
    "[\uac00-\ud7af]": "한국어로 답하세요.",
    "[\u3040-\u30ff]": "日本語で答えてください。",
    "[\u4e00-\u9fff]": "请用中文回答。",
    "[іїєґ]": "Відповідай українською.",
    "[ыэё]|\\b(что|как|где)\\b": "Отвечай по-русски.",
}
_BY_WORDS = {
    "Responde en español.": "qué cuál cuáles cómo dónde cuántos el los las es está hace hola por",
    "Réponds en français.": "quel quelle quels comment où combien le les est une dans bonjour fait",
    "Antworte auf Deutsch.": "welche welcher wie wo der die das ist wird ein eine macht hallo",
    "Responda em português.": "qual quais onde quantos é são não uma faz olá você função",
    "Rispondi in italiano.": "quale cosa dove quanti il gli è sono della ciao viene funzione",
}


def language_hint(question: str) -> str:
    """Empty for English, and where the language is not clear."""
    prose = re.sub(r"```.*?```|`[^`]*`|\"[^\"]*\"", " ", question.lower(), flags=re.DOTALL)
    said = set(words(prose))
    english = len(said & FILLER)
    for script, hint in _BY_SCRIPT.items():
        if english < 2 and re.search(script, prose):
            return hint
    scores = {hint: len(said & set(common.split())) for hint, common in _BY_WORDS.items()}
    best = max(scores, key=scores.__getitem__)
    is_clear = scores[best] > 1 or len(said) == 1 or not prose.isascii()
    return best if scores[best] > english and is_clear else ""
