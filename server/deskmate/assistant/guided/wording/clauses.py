"""Takes a request for a change apart: what is to be done, and to which names."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from deskmate.assistant.prompt.mentions import paths_in
from deskmate.edits.members import Kind, kind_by_spelling
from deskmate.edits.refactoring.arguments import Wish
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
_COMMANDS = re.compile(
    rf"{_LEAD}(?:{_VERBS})\b(?![-_(.]| (?:me|us|of|is|are|for (?!\S*[_A-Z]))\b)", re.I
)
_WISHES = re.compile(
    r"\b(should(n't)?|must|needs? to|needs an?|ha(s|ve) to)\b|^\W*((i|we)('d like| want| need)"
    r"|(can|could) )",
    re.I,
)
_INQUIRES = re.compile(
    r"\W*(what|which|where|who|when(?![^?]*,)|how|why|is|are|does|do|should)\b"
    r"|.{0,30}\b(explain|tell me|show me|know|understand|wonder)\b|\W*(can|could) (i\b"
    r"|you (?!please))",
    re.I,
)
_DESCRIBES = re.compile(r"[.?!;:]$|\b(is|are|was|has|have|does|do|it|that)(n't)?\b")
_NAME_SHOULD = re.compile(
    r"\b(?!(It|We|I|You|They|This|That|There)\b)[A-Z]\w+ (should|must|needs)\b"
)
_BOUNDARY = re.compile(
    r"(?<=[.?!;])(?<!\be\.g\.)(?<!\bi\.e\.)\s+|\n+|,? (?=(?:with|including|plus) (?:a "
    r"|some )?(?:unit )?tests?\b)"
    rf"|(?:,? and|,) (?:then |also |so )?(?=(?:{_VERBS}|(?:it|they|\S+) (?:should|must))\b)",
    re.I,
)
_CALLERS = r"(?:callers?|call sites|uses|usages|references|imports?)\b"
_KINDS = (
    (Verb.KEEP, r"(?:leave|keep|don't|do not|no need|never)\b|.*\b(?:keeps? working|stays?)\b"),
    (
        Verb.TEST,
        r"(?:(?:add|write|include|with|including|plus|update|fix|adjust"
        r"|cover)\b.{0,25}?\btests?\b)",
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
        r"(?:(?:re-?)?export|expose)\b|(?:\S+ ){1,4}(?:importable|(?:re-?)?exported)\b"
        r"|add \S+ to \S*(?:__all__|the exports)",
    ),
    (Verb.DOCUMENT, r"(?:add|write) (?:a |the )?(?:docstring|doc comment)"),
    (Verb.ANNOTATE, r"add (?:the )?(?:type (?:hints|annotations)|types)"),
    (
        Verb.ADD,
        rf"(?:{_ADDS}|give|make a new|(?:i|we)(?:'d like| want| need) an?)\b|.*\b(?:needs|have"
        rf"|get) an?\b",
    ),
)
_KIND_OF_THING = (
    "function|method|class|constant|helper|exception|type|interface|variable|file|module|export"
    "|alias|unused|dead|old|deprecated|private|internal"
)
_THING = (
    rf"(?:(?:the|its|{_KIND_OF_THING})s? )*`?[\w./$-]*\w(?:\(\))?`?(?: (?:{_KIND_OF_THING})s?)?"
)
_OBJECTS = re.compile(
    rf"{_LEAD}(?:rename|move|remove|delete|drop|get rid of) (?P<names>{_THING}(?:(?:,"
    rf"|,? and) {_THING})*)"
    r"(?P<then>\W*$|[,;:]| \(|(?: (?:to|into|as|from|in|out of|everywhere|entirely|altogether"
    r"|along|together|with|over|->|→)(?!\w)))",
    re.I,
)
_PASSIVE = re.compile(
    rf"\W*(?P<names>{_THING})(?P<then> (?:in \S+ )?(?:should|must|needs to) )", re.I
)
_NAME = re.compile(r"(?<![\w.$])[A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*)*")
_FILE = re.compile(
    r"(?<!\S)\S*\w/\S+|(?<![\w.-])[\w.-]+\.(?:py|[cm]?[jt]sx?|go|rs|md|rst|txt|json|toml|ya?ml)\b"
)
_HOLDS = re.compile(rf"(^{_LEAD}(give )?|\b(to|on|in|into) )(the )?(class )?`?$", re.I)
_ONLY_REFERS = re.compile(
    r"\b(like|as|next to|beside|alongside|after|before|below|above|than|(instead|subclass) of"
    r"|us(e|es|ing)"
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
    r"(?:\b(?:to|into|as|called|named|live in)|->|→) (?:(?:a|the|new|file|module|called) )*`?"
    # A plain word is a name only where the phrase ends with it, unlike in "to something clearer".
    r"((?=[\w./$-]*(?-i:[_./A-Z])\w)[\w./$-]*\w|\w+(?!\w| (?!(?:everywhere|in|across|throughout|too"
    r"|and)\b)\w))",
    re.I,
)
_OTHER_RENAMES = (
    (re.compile(r"^(?=\S+ (?:->|→) \S)"), "rename "),
    (re.compile(rf"^{_LEAD}(?:call|name) it (?=\S+(?:$|,| instead))", re.I), "rename it to "),
)
_QUOTED = re.compile(r"""(?<!\w)(['"])(.+?)\1(?!\w)""")
_FURTHER_RENAME = re.compile(r"(?:,| and|, and) (?=\S+ to \S)")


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
    is_holder: bool
    """Something may be put in it, as in "add it to Cart"."""


@dataclass(frozen=True)
class Clause:
    text: str
    verb: Verb

    @property
    def asks_for_code(self) -> bool:
        return self.verb not in (Verb.KEEP, Verb.NONE)

    @property
    def adds_a_definition(self) -> bool:
        """Plainly so, and not what may be a part of one."""
        new = (name for name in self.names if name.is_code and not name.only_refers)
        return self.verb == Verb.ADD and any(
            n.kind and (n.has_noun or n.kind != "function") for n in new
        )

    @property
    def paths(self) -> list[str]:
        return [path for path, _, _ in paths_in(self.text)]

    @cached_property
    def names(self) -> list[Name]:
        text = _FILE.sub("…", self.text)
        code, found = identifiers(text), dict[str, Name]()
        for match in _NAME.finditer(text):
            if name := _name(match[0], text[: match.start()], text[match.end() :], code):
                found.setdefault(name.spelling, name)
        return list(found.values())

    @property
    def objects(self) -> list[str] | None:
        """What is renamed, moved or deleted. Empty for "it". None for only a part of something."""
        match = _OBJECTS.match(self.text) or _PASSIVE.match(self.text)
        if not match or (
            self.verb == Verb.DELETE and match["then"].strip().lower() in ("to", "into")
        ):
            return None
        named = re.sub(
            rf"\b(?:(?:{_KIND_OF_THING})s?|the|its|and)(?![\w./-]*\w)",
            " ",
            match["names"],
            flags=re.I,
        )
        return [
            word
            for word in re.findall(r"[\w./$-]*\w", named)
            if word.lower() not in ("it", "this", "that")
        ]

    @property
    def destinations(self) -> list[str]:
        """The new names or places, in a rename or a move."""
        return _TO.findall(self.text)

    @property
    def means_a_file(self) -> bool:
        return re.search(r"\b(file|module)\b", self.text) is not None

    @property
    def means_a_method(self) -> bool:
        return re.search(r"\b(method|property|getter)\b", self.text) is not None

    @property
    def means_the_constructor(self) -> bool:
        return re.search(r"\b(constructor|parameter|argument|keyword)\b", self.text) is not None

    @property
    def has_code(self) -> bool:
        return any(name.is_code for name in self.names)

    @property
    def points_back(self) -> bool:
        return re.search(r"\bit\b", self.text) is not None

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
    parts = [part.strip() for part in _BOUNDARY.split(text[:4000]) if part.strip()]
    parts = [each for part in parts for each in _renames_apart(part)]
    verbs = [*map(_verb, parts), Verb.NONE]
    # What "and" joins to a command is one too, whatever its verb.
    return [
        Clause(
            part,
            Verb.CHANGE if verb == Verb.NONE != following and not _DESCRIBES.search(part) else verb,
        )
        for part, verb, following in zip(parts, verbs, verbs[1:], strict=False)
    ]


def asks_for_change(text: str) -> bool:
    parts = [clause.text for clause in clauses_in(text)]
    sentences = re.split(r"(?<=[.?!])\s+", without_quotations(text))
    if any(s.endswith("?") and not re.match(r"\W*(can|could|would) ", s, re.I) for s in sentences):
        return False
    names_code = identifiers(text[:4000]) or _NAME_SHOULD.search(text[:4000])
    return bool(_COMMANDS.match(text)) or (
        not _INQUIRES.match(text)
        and any(_COMMANDS.match(p) or (names_code and states_a_wish(p)) for p in parts)
    )


def quotations_in(text: str) -> list[str]:
    return [quoted for _, quoted in _QUOTED.findall(text[:4000])]


def without_quotations(text: str) -> str:
    return _QUOTED.sub("…", text[:4000])


def states_a_wish(text: str) -> bool:
    return _WISHES.search(text) is not None and not _INQUIRES.match(text)


def _name(word: str, before: str, after: str, code: set[str]) -> Name | None:
    last = word.rpartition(".")[2]
    has_capital = word != word.lower() and (before or _NAME_SHOULD.match(word + after))
    is_code = last in code or (bool(has_capital) and word != "I")
    near = [*re.findall(r"\w+", after[:30])[:1], *re.findall(r"\w+", before)[-1:]]
    said: list[Kind | None] = ["function"] if after.startswith("(") else []
    said += [_NOUNS[each] for each in near if each in _NOUNS]
    is_quoted = before[-1:] in ("'", '"') and after[:1] == before[-1:]
    is_filler = word.lower() in FILLER or word in ("new", *_NOUNS)
    if is_quoted or not (is_code or ((said or _INTRODUCES.search(before)) and not is_filler)):
        return None
    kind = said[0] if said else kind_by_spelling(last)
    return Name(
        word,
        is_code,
        bool(_ONLY_REFERS.search(before)),
        kind,
        has_noun=bool(said),
        is_holder=bool(_HOLDS.search(before)),
    )


def _renames_apart(text: str) -> list[str]:
    for pattern, usual in _OTHER_RENAMES:
        text = pattern.sub(usual, text)
    first, *others = _FURTHER_RENAME.split(text)
    is_a_list = _verb(text) == Verb.RENAME and " to " in first
    return [first, *(f"rename {other}" for other in others)] if is_a_list else [text]


def _verb(text: str) -> Verb:
    for verb, pattern in _KINDS:
        if re.match(f"{_LEAD}(?:{pattern})", text, re.I):
            return verb
    return Verb.CHANGE if _COMMANDS.match(text) or _WISHES.search(text) else Verb.NONE
