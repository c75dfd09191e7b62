"""Finds the lines that an answer rests on, among those that the model was shown.

A small model cites badly or not at all, so its own references are only checked, never trusted.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from deskmate.assistant.turn import Citation
from deskmate_tools.search.terms import FILLER, words
from deskmate_tools.spans import Span

_MOST = 3
_LINES_AROUND = 2
_EARLIER = 0.5  # what a line counts for that an earlier turn read
_ASKS_WHERE = re.compile(r"\W*(and )?where\b", re.IGNORECASE)
_CODE = r"(?P<code>```.*?```|`[^`\n]*`(?!\]))"
_LINKS = (
    r"(?<![\w\]])!?\[(?P<text>[^\]\n]*)\]\((?P<to>[^)\n]*)\)",
    r"^ {0,3}\[(?P<text>[^\]\n]+)\]: +(?P<to>\S+)$",
    r"<(?P<to>file:(?P<text>[^>\s]+))>",
)


def cite(
    question: str, answer: str, evidence: Sequence[Span], new: Collection[Span]
) -> list[Citation]:
    """`new` is the evidence that was read for this question, and not for an earlier one."""
    return _stated(answer, evidence) or _inferred(question, answer, evidence, new)


def unlink_unread(answer: str, evidence: Sequence[Span]) -> str:
    """Makes a Markdown link plain text, unless it leads to the web or to a file that was read."""
    paths = {span.path for span in evidence}

    def keep_or_unlink(link: re.Match[str]) -> str:
        if link["code"] or link["to"].startswith(("http://", "https://")):
            return link[0]
        is_read = re.split("[#:]", link["to"].removeprefix("./"))[0] in paths
        return link[0] if is_read else link["text"]

    for form in _LINKS:
        answer = re.sub(f"{_CODE}|{form}", keep_or_unlink, answer, flags=re.DOTALL | re.MULTILINE)
    return answer


def _stated(answer: str, evidence: Sequence[Span]) -> list[Citation]:
    found = []
    for path in dict.fromkeys(span.path for span in evidence):
        read = {number for s in evidence if s.path == path for number, _ in s.numbered()}
        mention = rf"(?<![\w/]){re.escape(path)}`?(?::|#L|,? lines? )(\d{{1,7}})(?:-L?(\d{{1,7}}))?"
        for first, last in re.findall(mention, answer):
            lines = range(int(first), int(last or first) + 1)
            if lines and all(line in read for line in lines):
                found.append(Citation(path=path, line=lines[0], end_line=lines[-1]))
    return list(dict.fromkeys(found))


def _inferred(
    question: str, answer: str, evidence: Sequence[Span], new: Collection[Span]
) -> list[Citation]:
    """The lines that hold the answer's rarest words, above all those that the question lacked."""
    asked, said = _telling(question), _telling(answer)
    lines = [(s, number, _telling(text) & said) for s in evidence for number, text in s.numbered()]
    spread = Counter(word for _, _, shared in lines for word in shared)

    def weight(shared: set[str]) -> float:
        return sum((0.3 if word in asked else 1) / spread[word] ** 0.5 for word in shared)

    def support(entry: tuple[Span, int, set[str]]) -> float:
        span, number, shared = entry
        near = (held for s, n, held in lines if s is span and abs(n - number) <= _LINES_AROUND)
        named = span.path.rpartition("/")[2] in answer
        score = weight(shared) + 0.5 * weight(set().union(*near)) + named
        return score if span in new else _EARLIER * score

    telling = [
        e for e in lines if e[2] - asked or (e[2] and e[0].path.rpartition("/")[2] in answer)
    ]
    if not telling and _ASKS_WHERE.match(question):  # the place is the answer, even to an echo
        telling = [entry for entry in lines if entry[2] and entry[0] in new]
    ranked = sorted(((support(entry), entry) for entry in telling), key=lambda pair: -pair[0])
    found: list[Citation] = []
    for score, (span, number, _) in ranked:
        if score < 0.7 * ranked[0][0] or len(found) == _MOST:
            break
        first = max(span.line, number - _LINES_AROUND)
        last = min(span.end_line, number + _LINES_AROUND)
        if not any(c.path == span.path and c.line <= last and first <= c.end_line for c in found):
            found.append(Citation(path=span.path, line=first, end_line=last))
    return found


def _telling(text: str) -> set[str]:
    """Words, and whole values such as `a-b` or `1.5`, which may be made of the question's words."""
    text = re.sub(r"(?<=\d)[,_](?=\d{3})", "", text.lower())
    return {*words(text), *re.findall(r"\w+(?:[-./]\w+)+", text)} - FILLER
