"""Takes a request for a change apart: what is to be done, and to which names."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from deskmate.assistant.context.mentions import paths_in
from deskmate.edits.refactoring.arguments import Wish
from deskmate.edits.refactoring.members import Kind, kind_by_spelling
from deskmate_tools.search.query import identifiers
from deskmate_tools.search.terms import FILLER


class Verb(Enum):
    RENAME = auto()
    MOVE = auto()
    DELETE = auto()
    EXPORT = auto()
    TEST = auto()
    CALLERS = auto()
    DOCUMENT = auto()
    ANNOTATE = auto()
    ADD = auto()
    CHANGE = auto()
    KEEP = auto()
    """Something is to stay as it is."""
    NONE = auto()
    """It describes, and asks for nothing."""


_LEAD = (
    r"\W*(?:(?:please|now|also|then|and|so|just|let's|(?:can|could|would) (?:you|we)"
    r"|(?:i|we)(?: want|'d like| need)(?: you)? to|(?:in|for) \S+,)[ ,]+)*"
)
_ADDS = "add|create|implement|introduce|define|write"
_VERBS = (
    f"{_ADDS}|change|rename|replace|remove|delete|drop|update|fix|move|refactor|convert|rewrite"
    "|make(?! (?:a list|sense))|extract|set|wrap|(?:swap|reorder)(?! (?:is|fails))|use|simplify"
    "|(?:re-?)?export|expose|register|raise|throw|call|pass|let|have(?! a look)|allow|support|cover"
    "|bump|increase|lower|adjust|handle|document|fire|emit|give|stop|get rid of"
)
_COMMANDS = re.compile(rf"{_LEAD}(?:{_VERBS})\b(?!-| (?:me|us|of)\b)", re.I)
_WISHES = re.compile(
    r"\b(should(n't)?|must|needs? to|ha(s|ve) to)\b|^\W*((i|we)('d like| want| need)|(can|could) )",
    re.I,
)
_INQUIRES = re.compile(
    r"\W*(what|which|where|who|when|how|why|is|are|does|do|should)\b"
    r"|.{0,30}\b(explain|tell me|show me|know|understand|wonder)\b|\W*(can|could) (i|you (?!please))",
    re.I,
)
_BOUNDARY = re.compile(
    r"(?<=[.?!;])(?<!\be\.g\.)(?<!\bi\.e\.)\s+|\n+|,? (?=(?:with|including|plus) (?:a |some )?(?:unit )?tests?\b)"
    rf"|(?:,? and|,) (?:then |also )?(?=(?:{_VERBS}|(?:it|they|\S+) (?:should|must))\b)",
    re.I,
)
_CALLERS = r"(?:callers?|call sites|uses|usages|references|imports?)\b"
_KINDS = (
    (Verb.KEEP, r"(?:leave|keep|don't|do not)\b|.*\b(?:keeps? working|stays?)\b"),
    (
        Verb.TEST,
        r"(?:(?:add|write|include|with|including|plus|update|fix|adjust|cover)\b.{0,25}?\btests?\b)",
    ),
    (
        Verb.CALLERS,
        rf"(?:update|fix|change|adjust) (?:all )?(?:of )?(?:its |the |their |any )?{_CALLERS}",
    ),
    (Verb.RENAME, r"rename\b|.*\bbe (?:called|named|renamed)\b"),
    (Verb.MOVE, r"move\b|.*\b(?:be moved|should live)\b"),
    (Verb.DELETE, r"(?:remove|delete|drop|get rid of)\b"),
    (
        Verb.EXPORT,
        r"(?:(?:re-?)?export|expose)\b|(?:\S+ ){1,4}(?:importable|(?:re-?)?exported)\b|add \S+ to \S*(?:__all__|the exports)",
    ),
    (Verb.DOCUMENT, r"(?:add|write) (?:a |the )?(?:docstring|doc comment)"),
    (Verb.ANNOTATE, r"add (?:the )?(?:type (?:hints|annotations)|types)"),
    (
        Verb.ADD,
        rf"(?:{_ADDS}|give|make a new|(?:i|we)(?:'d like| want| need) an?)\b|.*\b(?:needs|have|get) an?\b",
    ),
)
_NAME = re.compile(r"(?<![\w.$])[A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*)*")
_ONLY_REFERS = re.compile(
    r"\b(like|as|next to|beside|alongside|after|before|below|above|than|(instead|subclass) of|us(e|es|ing)"
    r"|calls?|calling|raises?|throws?|via|with|extend(s|ing)|subclassing|(inherit|deriv)\w* from"
    r"|(similar|analogous) to|mirror\w*|returns?)( (the|an?|plain|existing|new))* `?$",
    re.I,
)
_INTRODUCES = re.compile(
    rf"(^{_LEAD}(\w+ )?|\b(to|in|of|for|from|on|and|function|method|class) )(the )?`?$", re.I
)
_NOUNS: dict[str, Kind | None] = {
    **dict.fromkeys(("function", "method", "helper", "property", "getter"), "function"),
    **dict.fromkeys(
        ("parameter", "param", "argument", "keyword", "option", "flag", "field", "attribute")
    ),
}
_TO = re.compile(
    r"\b(?:to|into|as|called|named|in|->|→) (?:(?:a|the|new|file|module|called) )*`?([\w./$-]*\w)",
    re.I,
)


@dataclass(frozen=True)
class Name:
    spelling: str
    is_code: bool
    """If not, it is a plain word in a place where a name could stand."""
    only_refers: bool
    """It is an example or a means, and not what is to be changed."""
    kind: Kind | None
    """What it would be if it were new. None for a part of another definition."""
    has_noun: bool
    """The user says what it is, as in "a function `f`" or `f()`."""


@dataclass(frozen=True)
class Clause:
    text: str
    verb: Verb

    @property
    def paths(self) -> list[str]:
        return [path for path, _, _ in paths_in(self.text)]

    @property
    def names(self) -> list[Name]:
        code, found = identifiers(self.text), dict[str, Name]()
        for match in _NAME.finditer(self.text):
            before, after = self.text[: match.start()], self.text[match.end() :]
            is_code = match[0].rpartition(".")[2] in code or (
                match[0] != match[0].lower() and bool(before)
            )
            near = [*re.findall(r"\w+", after[:30])[:1], *re.findall(r"\w+", before)[-1:]]
            nouns = [_NOUNS[word] for word in near if word in _NOUNS]
            kind = (
                "function"
                if after.startswith("(")
                else [*nouns, kind_by_spelling(match[0].rpartition(".")[2])][0]
            )
            is_quoted = before[-1:] in ("'", '"') and after[:1] == before[-1:]
            is_filler = not is_code and (match[0].lower() in FILLER or match[0] in ("new", *_NOUNS))
            if (is_code or nouns or _INTRODUCES.search(before)) and not (is_quoted or is_filler):
                found.setdefault(
                    match[0],
                    Name(
                        match[0],
                        is_code,
                        bool(_ONLY_REFERS.search(before)),
                        kind,
                        bool(nouns) or after.startswith("("),
                    ),
                )
        return list(found.values())

    @property
    def destinations(self) -> list[str]:
        """The new names or places, in a rename or a move."""
        return _TO.findall(self.text)

    @property
    def says_what_is_new(self) -> bool:
        return any(name.has_noun and name.kind for name in self.names)

    @property
    def means_a_file(self) -> bool:
        return re.search(r"\b(file|module)\b", self.text) is not None

    @property
    def means_the_constructor(self) -> bool:
        return re.search(r"\b(constructor|parameter|argument|keyword)\b", self.text) is not None

    @property
    def is_an_update(self) -> bool:
        return re.match(rf"{_LEAD}(update|fix|adjust)\b", self.text, re.I) is not None

    def about(self, name: str) -> str:
        """Its text, with a new definition's name in the place of the first "it" after a verb."""
        return self.text if name in self.text else re.sub(r"(?<=\w )it\b", name, self.text, count=1)

    def wish_for_callers(self, request: str) -> Wish:
        rest = "".join(re.split(_CALLERS, self.text, maxsplit=1, flags=re.I)[1:]).strip(" .")
        value = re.fullmatch(r"(?:to pass|to use|with|passing) `?(?:(\w+) ?= ?)?(.+?)`?", rest)
        may_remove = re.search(r"\b(remove|drop|delete)\b", request, re.I) is not None
        return Wish(may_remove, not rest, value[2] if value else "", (value and value[1]) or "")


def clauses_in(text: str) -> list[Clause]:
    parts = (part.strip() for part in _BOUNDARY.split(text[:4000]))
    return [Clause(part, _verb(part)) for part in parts if part]


def asks_for_change(text: str) -> bool:
    sentences = re.split(r"(?<=[.?!;])\s+|\n+", text[:4000])
    asks = any(
        s.endswith("?") and not re.match(r"\W*(can|could|would) ", s, re.I) for s in sentences
    )
    return not asks and any(
        _COMMANDS.match(sentence)
        or (_WISHES.search(sentence) and not _INQUIRES.match(sentence) and identifiers(text))
        for sentence in sentences
    )


def _verb(text: str) -> Verb:
    for verb, pattern in _KINDS:
        if re.match(f"{_LEAD}(?:{pattern})", text, re.I):
            return verb
    return Verb.CHANGE if _COMMANDS.match(text) or _WISHES.search(text) else Verb.NONE
