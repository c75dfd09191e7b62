"""What a message asks for, by its wording, so that no model call is spent on deciding."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from deskmate.assistant.guided.wording.clauses import (
    Clause,
    Verb,
    asks_for_change,
    clauses_in,
    quotations_in,
    states_a_wish,
    without_quotations,
)
from deskmate.assistant.guided.wording.followups import parts_of, standalone
from deskmate.assistant.guided.wording.language import language_hint
from deskmate.assistant.prompt.mentions import paths_in
from deskmate.assistant.prompt.pasted import Message
from deskmate_tools.search.terms import FILLER, query_terms, terms, words

_PLEASANTRIES = frozenset(
    """hi hello hey hiya yo good morning afternoon evening night thanks thank thx you very much a
    lot ok okay cool great nice bye goodbye cheers there deskmate how are is it going today who what
    can do your name s up hola gracias buenos días bonjour salut merci hallo danke ciao grazie olá
    obrigado привет спасибо 안녕 안녕하세요 감사합니다 고마워 こんにちは ありがとう 你好 谢谢
    """.split()  # noqa: SIM905
)
_THE_WHOLE = re.compile(
    r"\b(this|the|my|our) (\w+ )?(project|repo(sitory)?|code ?(base)?|workspace|package|library"
    r"|app(lication)?)\b",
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
# Other ways to ask for an overview are told by the model.
_OVERVIEW_TERMS = frozenset(
    query_terms(
        """m new here just joined describe explain summarize summarise give overview tour walk
        through purpose organized organised structure laid out layout architecture main parts
        modules entry points start begin reading work high level quick"""
    )
)
_ASKS_FOR_A_FACT = re.compile(
    r"\W*(which|where|who|when|is|are|does|do|can|how (many|much|long|often)|show|find"
    r"|what(?! (happens|does .{1,60} do\b|goes)))\b",
    re.IGNORECASE,
)
_ASKS = re.compile(r"\W*(what|which|where|who|when|how|why|is|are|does|do|find|show)\b", re.I)
_WANTS_WORDS = re.compile(
    r"\W*(explain|describe|summari[sz]e|tell|list|compare|review|check|read|give|look|trace"
    r"|\w+ (me|us)|(?s:.{0,200})\b(what|how|why))\b",
    re.I,
)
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
    r"\b(uncommitted|(un)?staged|git diff|(my|the) (current|local|recent) "
    r"(changes|diff|edits)|my (changes?|diff|edits)|(did|have) i (just )?(break|broken)"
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
_TAKES_BACK = re.compile(
    r"\W*((actually|no|oh|ok|sorry)\W+)*(never ?mind|forget (it|that)|scratch that"
    r"|(cancel|discard|drop|undo) (it|that))( (it|that|then))?\W*",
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
_INDIRECT = re.compile(
    r"\bthe (\w+ ){1,3}(that|which) .{1,60}\b(rais|throw|call|return|us|creat|import)e?s\b"
    r"|\b(raised|thrown|called|returned|used|created) (by|in)\b",
    re.IGNORECASE,
)
_OTHER_THREADS = re.compile(
    r"\b((other|another|earlier|previous|last|old) (thread|conversation|chat)s?|last (time|week)"
    r"|yesterday|the other day|(did|have) (we|i) (discuss|decide|talk|say|tell|agree)\w*)\b",
    re.IGNORECASE,
)
_ADDRESSES = r"(ask|query|search|consult|per|according to|look( .{1,60})? up (in|on))"
_WANTS_A_DEMONSTRATION = re.compile(r"print|log|example|test|call|usage", re.IGNORECASE)
_ABOUT_DOCUMENTATION = re.compile("doc|comment", re.IGNORECASE)


def _if_found(pattern: re.Pattern[str]) -> "cached_property[bool]":
    return cached_property(lambda intent: pattern.search(intent.text[:2000]) is not None)


@dataclass(frozen=True)
class Intent:
    text: str
    """The user's own words."""
    pasted: str = ""

    is_general = _if_found(_GENERAL)
    speaks_of_all = _if_found(_THE_WHOLE)
    points_at_document = _if_found(_POINTS)
    points_elsewhere = _if_found(_INDIRECT)
    """As "the exception that f raises" does: what is asked about is named only inside f."""
    asks_for_review = _if_found(re.compile(r"^\W*(please )?review\W*$", re.IGNORECASE))
    asks_for_problems = _if_found(_PROBLEMS)
    asks_for_outline = _if_found(_OUTLINE)
    asks_where_defined = _if_found(_WHERE_DEFINED)
    asks_where = _if_found(re.compile(r"^\W*(and )?where\b", re.IGNORECASE))
    wants_a_demonstration = _if_found(_WANTS_A_DEMONSTRATION)
    is_about_documentation = _if_found(_ABOUT_DOCUMENTATION)

    @classmethod
    def of(cls, text: str) -> "Intent":
        message = Message(text)
        return cls(message.words, message.pasted)

    @property
    def message(self) -> str:
        return f"{self.text}\n\n{self.pasted}".strip()

    @property
    def gist(self) -> str:
        return Message(self.message).gist

    @property
    def asks_for_overview(self) -> bool:
        rest = words(_THE_WHOLE.sub("", self.text[:2000]).lower())
        telling = terms(" ".join(word for word in rest if word not in FILLER))
        return self.speaks_of_all and _OVERVIEW_TERMS.issuperset(telling)

    @property
    def names_a_place(self) -> bool:
        """Or a kind of change other than a fix, so that a pasted trace is only background."""
        others = (Verb.RENAME, Verb.MOVE, Verb.DELETE, Verb.TEST, Verb.DOCUMENT, Verb.ANNOTATE)
        return any(
            c.verb in others or (c.has_code and not c.is_an_update)
            for c in self.clauses
            if c.asks_for_code
        )

    @property
    def asks_for_a_fact(self) -> bool:
        return _ASKS_FOR_A_FACT.match(self.text) is not None or self.asks_for_change

    @cached_property
    def asks_for_change(self) -> bool:
        return not self.is_general and asks_for_change(self.text)

    @cached_property
    def clauses(self) -> list[Clause]:
        return clauses_in(self.text)

    @property
    def may_ask_for_change(self) -> bool:
        """Nothing in its wording says either way."""
        own = without_quotations(self.text)
        asks = (self.is_question or "?" in own) and not self.states_a_wish
        is_other = self.is_general or self.is_small_talk or _WANTS_WORDS.match(self.text)
        return not (asks or is_other or "@" in own)

    @property
    def quotations(self) -> list[str]:
        return quotations_in(self.text)

    @property
    def states_a_wish(self) -> bool:
        return any(states_a_wish(clause.text) for clause in self.clauses)

    @property
    def takes_back(self) -> bool:
        return _TAKES_BACK.fullmatch(self.text[:100]) is not None

    @property
    def refinement(self) -> str | None:
        """What, said after a proposal, asks for another version of it."""
        rest = _REFINES.sub("", self.text).strip() or self.text
        is_question = rest.endswith("?") and not asks_for_change(rest)
        refines = _REFINES.search(self.text) and not is_question and not _NO_REQUEST.match(rest)
        return rest if refines else None

    @property
    def is_small_talk(self) -> bool:
        said = words(self.text.lower())
        asks_about_something = "it" in said and "going" not in said
        return _PLEASANTRIES.issuperset(said) and not (asks_about_something or self.pasted)

    @property
    def is_question(self) -> bool:
        return bool(self.text.endswith("?") or _ASKS.match(self.text)) and not self.asks_for_change

    @property
    def is_statement(self) -> bool:
        """The user tells something short, and asks nothing."""
        return len(self.text) < 300 and _TELLS.match(self.text) is not None and "?" not in self.text

    @property
    def refers_back(self) -> bool:
        is_short = len(query_terms(self.text)) <= 5
        return is_short and _REFERS_BACK.search(self.text) is not None and not self.is_general

    @property
    def asks_for_diff(self) -> bool:
        is_other = self.asks_for_change or _ABOUT_MECHANICS.match(self.text)
        return _CHANGES.search(self.text) is not None and not is_other

    @property
    def may_need_a_tool(self) -> bool:
        return bool(_TOOL_WORDS.search(self.text) or paths_in(self.text)) or self.asks_for_change

    @property
    def uses_of(self) -> str | None:
        match = _USES.search(self.text[-300:])
        return match and (match[1] or match[2])

    @property
    def asks_only_for_uses(self) -> bool:
        match = _USES.search(self.text) if len(self.text) < 300 else None
        return match is not None and _LEAD_IN.issuperset(words(self.text[: match.start()].lower()))

    @property
    def arithmetic(self) -> str | None:
        """All that is asked, if that looks like a sum. The calculator has the last word."""
        match = _ARITHMETIC.fullmatch(self.text) if len(self.text) < 300 else None
        if not match or not re.search(r"[\w)]\s*[-+*/^%×÷(]", match[1]):
            return None
        return re.sub(r"(?<=\d),(?=\d{3}\b)", "", match[1])

    @property
    def sought_in_other_threads(self) -> str:
        about = _OTHER_THREADS.search(self.text)
        return self.text.replace(about[0], "") if about else ""

    @property
    def language_hint(self) -> str:
        return language_hint(self.text)

    @property
    def parts(self) -> list["Intent"]:
        return [Intent(part) for part in parts_of(self.text)]

    def after(self, question: str, answer: str, is_defined: Callable[[str], bool]) -> "Intent":
        """A follow-up, made to stand alone."""
        refers_back = question and self.refers_back and not self.pasted
        return Intent(standalone(self.text, question, answer, is_defined)) if refers_back else self

    def addresses(self, server: str) -> bool:
        """Its bare name is not enough: `docs` is an ordinary word too."""
        pattern = rf"\b{_ADDRESSES} (the |our )?{re.escape(server)}\b"
        return re.search(pattern, self.text, re.IGNORECASE) is not None
