"""The one choice that a small model makes: what kind of request this is, and of which names."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from deskmate.assistant.prompt.picking import PICKING_LANE
from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.prompt.turn_model import ModelCall, TurnModel
from deskmate_tools.syntax import language_of

LANE = "/_choose"
QUESTIONS = (
    "ask",
    "uses",
    "follow",
    "overview",
    "review",
    "recall",
    "calculate",
    "chat",
    "consult",
)

# What follows each kind: a NAME that exists, a word that the user has SAID, any WORD, or TEXT.
_FORMS = {
    "ask": "TEXT", "uses": "NAME", "follow": "NAME", "overview": "", "review": "", "recall": "TEXT",
    "calculate": "TEXT", "chat": "", "consult": "NAME", "change": "NAME TEXT", "add": "WORD NAME",
    "create": "SAID", "rename": "NAME SAID", "move": "NAME SAID", "delete": "NAME",
    "fix": "NAME TEXT", "document": "NAME",
    "export": "NAME NAME", "callers": "NAME TEXT", "test": "NAME", "retest": "NAME", "failing": "",
    "refine": "", "discard": "",
}  # fmt: skip
_SPELLING = re.compile(r"\.{0,2}/?[A-Za-z_$][\w$./-]*[\w$/]|\b[A-Za-z]\b", re.ASCII)
_MOST_CHOICES, _MOST_TOKENS, _LONGEST_REQUEST, _MOST_SPELLINGS = 4, 60, 700, 120


@dataclass(frozen=True)
class Choice:
    kind: str
    name: str = ""
    """Of what exists. Empty if the request names none."""
    other: str = ""
    """A new name, a file, a value, what it is removed from, or words to search for."""


@dataclass(frozen=True)
class Request:
    words: str
    names: Sequence[str]
    """The spellings in it that are those of a symbol, a file or an MCP server."""
    notes: Sequence[str] = ()
    """What else the model should know, such as what was pasted."""
    lacks: Collection[str] = ()
    """The kinds that make no sense in this turn."""


def spellings_in(text: str) -> list[str]:
    """What could be a name or a path."""
    return list(dict.fromkeys(_SPELLING.findall(text[:2000])))[:_MOST_SPELLINGS]


async def choose(request: Request, model: TurnModel) -> list[Choice]:
    """A reply that is no choice makes it a question, which changes nothing."""
    reply = await model.call(call_for(request, model))
    choices = [_settled(each, request) for each in _choices_in(str(reply.text), request)]
    # A small model pads a good choice with others that lack a part.
    first = [each for each in choices[:1] if each.kind in ("change", "fix")]
    whole = [*first, *filter(_is_whole, choices)] or choices[:1]
    whole = _once_each(whole)[:_MOST_CHOICES] or [Choice("ask")]
    if [each.kind for each in whole] == ["callers"]:  # nothing has changed for them
        return [replace(whole[0], kind="uses")]
    if any(each.kind == "delete" for each in whole):
        holder = await _removed_from(request, model)
        whole = [replace(each, other=holder) if each.kind == "delete" else each for each in whole]
    return whole


async def _removed_from(request: Request, model: TurnModel) -> str:
    """A small model takes any "remove" near a name for its deletion, but it can quote."""
    asked = [*_fixed_start("removed_from"), HumanMessage(request.words[:_LONGEST_REQUEST])]
    options = {
        "max_tokens": 40,
        "grammar": r"start: /what: [^\n]{1,60}\nfrom: [^\n]{1,60}/",
        "temperature": 0,
        "thinks": False,
        "lane": model.lane(PICKING_LANE),
    }
    said = str((await model.call(ModelCall(asked, options))).text)
    return said.strip().rpartition("from:")[2].partition("\n")[0].strip('-`". ')


def _settled(choice: Choice, request: Request) -> Choice:
    """A name may stand among the words, and only a path is where a file or a definition can go."""
    if choice.kind == "move" and choice.name and not _is_a_path(choice.other):
        return Choice("change", choice.name)
    if choice.kind == "rename" and language_of(choice.name) and not _is_a_path(choice.other):
        return Choice("change", choice.other if choice.other in request.names else choice.name)
    if choice.kind in ("change", "fix") and not choice.name:
        named = [word for word in choice.other.split() if word in request.names]
        return replace(choice, name="".join(named[:1]))
    return choice


def _is_whole(choice: Choice) -> bool:
    if choice.kind == "rename":
        return bool(choice.name and choice.other)
    if choice.kind in ("add", "create"):
        return bool(choice.other) and choice.other != choice.name
    return bool(choice.name) or choice.kind not in ("change", "fix", "uses", "follow", "delete")


def _once_each(choices: list[Choice]) -> list[Choice]:
    """A rewrite gets the whole request, so one for each name is enough."""
    kept: dict[object, Choice] = {}
    for each in choices:
        kept.setdefault(each.name if each.name and each.kind in ("change", "fix") else each, each)
    return [*kept.values()]


def _is_a_path(word: str) -> bool:
    return "." in word or "/" in word


def call_for(request: Request, model: TurnModel) -> ModelCall:
    names = [f"Names: {', '.join(request.names)}"] if request.names else []
    asked = HumanMessage("\n".join([request.words[:_LONGEST_REQUEST], *request.notes, *names]))
    messages = [*_fixed_start("choose"), asked]
    if model.chat.count_prompt(messages, []) + _MOST_TOKENS > model.chat.window:
        messages = [messages[0], asked]
    options = {"max_tokens": _MOST_TOKENS, "temperature": 0, "thinks": False}
    return ModelCall(messages, options | {"lane": model.lane(LANE), "grammar": _grammar(request)})


@cache
def _fixed_start(name: str) -> list[BaseMessage]:
    """It is the same in every turn, so the engine evaluates it once."""
    messages: list[BaseMessage] = [SystemMessage(prompt(name))]
    examples = resources.files(__package__).joinpath(f"{name}.txt").read_text("utf-8")
    for example in examples.strip().split("\n\n"):
        asked, *lines = example.split("\n> ")
        messages += [HumanMessage(asked), AIMessage("\n".join(lines))]
    return messages


def _grammar(request: Request) -> str:
    def one_of(words: Sequence[str]) -> str:
        return " | ".join(json.dumps(f" {word}") for word in [*words, "?"])

    kinds = (kind for kind in _FORMS if kind not in request.lacks)
    lines = " | ".join(f'"{kind}" {_FORMS[kind]}'.replace("TEXT", "TEXT?") for kind in kinds)
    return "\n".join(
        [
            f'start: line ("\\n" line){{0,{_MOST_CHOICES - 1}}}',
            f"line: {lines}",
            f"NAME: {one_of(request.names)}",
            f"SAID: {one_of(spellings_in(request.words))}",
            r"WORD: / [A-Za-z_$][A-Za-z0-9_$.]{0,60}/",
            r"TEXT: /( [!-~]{1,30}){1,6}/",
        ]
    )


def _choices_in(reply: str, request: Request) -> Iterator[Choice]:
    """A server takes no grammar, so here each name is checked again."""
    for line in reply.splitlines():
        kind, *words = line.replace("`", "").strip(" >-*").split() or [""]
        if (kind := kind.lower().rstrip(":")) not in _FORMS or kind in request.lacks:
            continue
        names, other = [], ""
        for part in _FORMS[kind].split():
            word = " ".join(words) if part == "TEXT" else words.pop(0) if words else "?"
            if part == "NAME":
                names.append(word if word in request.names else "")
            elif word != "?" and (part != "SAID" or word in spellings_in(request.words)):
                other = word
        yield Choice(kind, "".join(names[:1]), "".join(names[1:]) or other)
