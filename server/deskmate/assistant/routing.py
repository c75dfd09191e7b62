"""Reads from a question's wording what it needs, so that no model call is spent on deciding."""

import re

from deskmate_tools.search.ranking import Hit
from deskmate_tools.search.terms import query_terms, words

WORDS_FOR_CALLERS = "callers?|call sites|uses|usages|references"

_PLEASANTRIES = frozenset(
    """hi hello hey hiya yo good morning afternoon evening night thanks thank thx you very much a
    lot ok okay cool great nice bye goodbye cheers there deskmate how are is it going today who what
    can do your name s up hola gracias buenos días bonjour salut merci hallo danke ciao grazie olá
    obrigado привет спасибо 안녕 안녕하세요 감사합니다 고마워 こんにちは ありがとう 你好 谢谢
    """.split()  # noqa: SIM905
)
_HERE = re.compile(
    r"\b(here|our|we|(this|the|my) (project|repo(sitory)?|code(base)?|workspace|package|library"
    r"|app(lication)?|module|tests?|readme|docs)|where (is|are|do|does)|(which|what) (file|module"
    r"|function|class|method|test)s?)\b",
    re.IGNORECASE,
)
_GENERAL = re.compile(
    r"^\W*(what(’s|'s| is| are) (an?|the difference) |explain (what|how) an? "
    r"|(write|give|tell|show) (me )?an? (?!.{1,40} (for|of) (that|it)\W*$))"
    r"|\bin (general|python|javascript|typescript|java|rust|go|c\+\+|c#"
    r"|ruby|php|bash|sql|git)(?!\w)",
    re.IGNORECASE,
)
_POINTS = re.compile(
    r"\b(this|these|here|current|selected)\b"
    r"(?! (project|repo|codebase|workspace|package|library))",
    re.IGNORECASE,
)
_OVERVIEW = re.compile(
    r"^\W*+(what (is|does)|what['’]s|describe|explain|summari[sz]e|tell me about|.*overview of)"
    r" (this|the) (project|repo(sitory)?|codebase|workspace|package|library)( do| about| for)?\W*$",
    re.IGNORECASE,
)
_SOFTWARE = re.compile(
    r"^\W*(\w+ )?(what|which|where|who|when|how (?!(do|can|should|would) (i|you)|to )).*\b("
    r"function|method|class|module|table|column|database|server|client|port|host|cache|queue|topic"
    r"|timeout|limit|default|config\w*|setting|option|flag|variable|constant|endpoint|route|request"
    r"|response|session|user|account|login|token|key|error|exception|log|command|job|worker|app"
    r"|scheduler|service|handler|api|url|code|test|stored|returned|raised|called|sent)(e?s)?\b",
    re.IGNORECASE,
)
_ASKS = re.compile(r"\W*(what|which|where|who|when|how|why|is|are|does|do|find|show)\b", re.I)
_TELLS = re.compile(
    r"\W*(i|we|my|our|note|fyi|for the record|by the way|from now on|actually|the .{1,60} is)\b",
    re.I,
)
_NAME = r"`?(?:the )?`?([\w.]*\w)(?:\(\))?`?(?: function| method| class)?"
_USES = re.compile(
    rf"\b(?:(?:who|what|which \w+) (?:calls?|uses?)|(?:callers?|usages?|uses) of|references to)"
    rf" {_NAME}\W*$|\bwhere (?:else )?(?:is|are) {_NAME} (?:used|called|referenced)\W*$",
    re.IGNORECASE,
)
_LEAD_IN = frozenset("and so now please list find show me all the what who are".split())  # noqa: SIM905
_CHANGES = re.compile(
    r"\b(uncommitted|unstaged|git diff|my (current |local |recent )?(changes|diff|edits)"
    r"|what (did|have) (i|we) (just )?changed?|since the last commit)\b",
    re.IGNORECASE,
)
_ABOUT_MECHANICS = re.compile(
    r"\W*(how ((do|can) i|to|does|are)|where (does|are)|which (function|class|method)"
    r"|what(['’]s| is) the difference)\b(?!.*\b(did|have) (i|we)\b)",
    re.IGNORECASE,
)
_PROBLEMS = re.compile(r"\b(errors|warnings|problems|diagnostics|what('s| is) wrong)\b", re.I)
_OUTLINE = re.compile(r"\b(outline|structure of|(functions|classes|methods|definitions)\b)", re.I)
_WHERE_DEFINED = re.compile(r"\b(where|file|module)\b.*\b(defined|declared|implemented)\b", re.I)
_EDIT = re.compile(
    r"^\W*((please|now|can you|could you) )*(add|change|rename|replace|remove|delete|update"
    r"|fix|move|refactor|make(?! (me|a list|sense))|convert|rewrite|extract|create|implement|set"
    r"|wrap|(swap|reorder)(?! (is|fails))|use|simplify"
    r"|write (a |the |some )?(unit )?(docstring|tests?))\b",
    re.IGNORECASE,
)
_CREATES = re.compile(
    r"\W*(\w+ ){0,3}(create|(add|make)(?= a new ))"
    r" ((a |the )?(new )?(file|module|script)( called| named)? )?`?(?P<path>[\w./-]+\.\w+)",
    re.IGNORECASE,
)
_REFINES = re.compile(
    r"^\W*(((do )?the )?same\b(,? but |, )?|(try )?again\b(,? but |, )?|no, (but )?|but "
    r"|(and )?also,? |instead,? |actually,? |(?=(keep|don't|do not|without) ))",
    re.IGNORECASE,
)
_NO_REQUEST = re.compile(
    r"\W*(why|what|how|where|is|does|explain|show|tell|thank|(don't|do not) (apply|do))", re.I
)
_TOOL_WORDS = re.compile(
    r"\b(files|folders?|director(y|ies)|grep|search for|calculate)\b|\d\D+\d", re.IGNORECASE
)
_REFERS_BACK = re.compile(
    r"^\W*(and|what about|why)\b|\b(it|its|that|those|them|they|their)\b", re.I
)
_ARITHMETIC = re.compile(
    r"(?:what(?:'s| is)|how much is|calculate|compute|evaluate)?\s*(.*\d.*?)[\s?=.]*", re.IGNORECASE
)
_QUOTED_PATH = re.compile(r"""["`']([^"`'\n]+ [^"`'\n]+\.\w+)["`']""")
_LINES = r"(?::(\d+)(?:-(\d+))?)?"
_PATH = re.compile(rf"(?<![\w/.])(\.?[\w-][\w./-]*\.\w+){_LINES}")
_MENTION = re.compile(rf"""(?<![^\s(])@(?:"([^"\n]+)"|([^\s:,;?!"'’`]*\w)){_LINES}""")
_ENOUGH_COVERAGE, _CLOSE = 0.4, 0.45

Named = tuple[str, int | None, int | None]
"""A name, and the first and last of the lines given after it."""


def is_small_talk(text: str) -> bool:
    said = words(text.lower())
    asks_about_something = "it" in said and "going" not in said
    return _PLEASANTRIES.issuperset(said) and not asks_about_something


def is_about_workspace(text: str, project: str, hits: list[Hit]) -> bool:
    """By its wording where that settles it, else by whether the workspace holds its words."""
    if _HERE.search(text) or any(hit.named for hit in hits):
        return True
    own_name = query_terms(without_version(project))[:1]
    if own_name and own_name[0] in query_terms(text):
        return True
    names_code = re.search(r"(?<![\w.])[^\W_]++_\w++(?![\w.]*\.\w)", text)
    is_close = any(h.coverage >= _ENOUGH_COVERAGE or h.similarity >= _CLOSE for h in hits)
    return not is_general(text) and bool(is_close or names_code or _SOFTWARE.search(text[:500]))


def without_version(folder: str) -> str:
    return re.split(r"-\d", folder)[0]


def is_question(text: str) -> bool:
    return bool(text.endswith("?") or _ASKS.match(text)) and not asks_for_edit(text)


def is_statement(text: str) -> bool:
    """The user tells something short, and asks nothing."""
    return len(text) < 300 and _TELLS.match(text) is not None and "?" not in text


def is_general(text: str) -> bool:
    return _GENERAL.search(text) is not None


def asks_for_uses_of(text: str) -> str | None:
    match = _USES.search(text[-300:])
    return match and (match[1] or match[2])


def asks_only_for_uses(text: str) -> bool:
    match = _USES.search(text) if len(text) < 300 else None
    return match is not None and _LEAD_IN.issuperset(words(text[: match.start()].lower()))


def asks_for_changes(text: str) -> bool:
    return bool(_CHANGES.search(text)) and not (asks_for_edit(text) or _ABOUT_MECHANICS.match(text))


def asks_for_problems(text: str) -> bool:
    return _PROBLEMS.search(text) is not None


def asks_for_outline(text: str) -> bool:
    return _OUTLINE.search(text) is not None


def points_at_document(text: str) -> bool:
    return _POINTS.search(text) is not None


def asks_for_overview(text: str) -> bool:
    return _OVERVIEW.search(text) is not None


def asks_where_defined(text: str) -> bool:
    return _WHERE_DEFINED.search(text[:500]) is not None


def asks_for_edit(text: str) -> bool:
    is_question = text.endswith("?") and not re.match(r"\W*(can|could) you", text, re.IGNORECASE)
    is_other = re.match(r"\W*\w+(-| (me|us|of)\b)", text)
    return _EDIT.search(text) is not None and not is_question and not is_other


def asks_to_create(text: str) -> str | None:
    """The file that a request makes, if it names no other. "A Node.js server" is none."""
    match = _CREATES.match(text)
    return match["path"] if match and asks_for_edit(text) and len(paths_in(text)) == 1 else None


def refines(text: str) -> bool:
    """Whether, said after a proposal, this asks for another version of it."""
    rest = refinement_in(text)
    is_question = rest.endswith("?") and not asks_for_edit(rest)
    return _REFINES.search(text) is not None and not is_question and not _NO_REQUEST.match(rest)


def refinement_in(text: str) -> str:
    return _REFINES.sub("", text).strip() or text


def may_need_a_tool(text: str) -> bool:
    return bool(_TOOL_WORDS.search(text) or paths_in(text)) or asks_for_edit(text)


def refers_back(text: str) -> bool:
    is_short = len(query_terms(text)) <= 5
    return is_short and _REFERS_BACK.search(text) is not None and not _GENERAL.search(text)


def arithmetic_in(text: str) -> str | None:
    """All that is asked, if that looks like a sum. The calculator has the last word."""
    match = _ARITHMETIC.fullmatch(text) if len(text) < 300 else None
    if not match or not re.search(r"[\w)]\s*[-+*/^%×÷(]", match[1]):
        return None
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", match[1])


def mentions_in(text: str) -> list[Named]:
    found = _MENTION.findall(text[:2000])
    return [_named(quoted or bare, first, last) for quoted, bare, first, last in found]


def paths_in(text: str) -> list[Named]:
    """What may be file names."""
    quoted = [(path, "", "") for path in _QUOTED_PATH.findall(text[:2000])]
    return [_named(*each) for each in [*quoted, *_PATH.findall(_QUOTED_PATH.sub("", text[:2000]))]]


def _named(name: str, first: str, last: str) -> Named:
    return name, int(first) if first else None, int(last) if last else None
