"""Slash commands about Deskmate itself. They need no model."""

import re

from deskmate.assistant.threads.history import History, listed
from deskmate.assistant.threads.transcript import literal

_IN_WORDS = re.compile(
    r"(?:(?:please|also|and|oh|ok),? )*((?:can|could) you (?:please )?)?"
    r"remember(?: that\b|:)\s*(.+)",
    re.IGNORECASE | re.DOTALL,
)
# "Use tabs." may well be more of the fact, so only what is plainly asked of us ends it.
_REQUEST = re.compile(
    r"(?:(?<=[.!])\s++|(?<![\s:])\n\s*+)(?=(?:(?:so|now|and),? )?"
    r"(?:what|which|where|who|when|why|how|is|are|do|does|did|can|could|should|would|will)\b"
    r"(?:[^.!?\n]|\.\w){1,500}\?(?:\s|$)"
    r"|now,? (?:please )?(?:add|fix|change|rename|write|update|explain|show|tell)\b"
    r"|(?:please )?(?:explain (?:how|what|why|this)|(?:show|tell) me(?! (?:when|if)))\b)",
    re.IGNORECASE,
)
_THAT_THING = re.compile(r"\w+(?<!s) (in|from|with|about|where|when|we|you|I)\b")


def fact_in(text: str) -> tuple[str, str]:
    """The fact, and the request that follows it. "Remember that bug?" is only a request."""
    if not (match := _IN_WORDS.fullmatch(text)):
        return "", text
    fact, *rest = _REQUEST.split(match[2], maxsplit=1)
    fact = fact.rstrip().removesuffix("?") if match[1] else fact.rstrip()
    is_no_fact = re.search(r"\?(\s|$)", fact) or (rest and _THAT_THING.match(fact))
    return ("", text) if is_no_fact else (fact, "".join(rest))


def run_command(history: History, thread: str, name: str, argument: str) -> str:
    if name == "remember":
        return literal(history.remember(argument))
    if name == "forget":
        return literal(history.forget(argument))
    if name == "memory":
        return literal(listed(history.facts.all())) or "No facts yet. /remember stores one."
    if name == "trace":
        return history.traces.latest(thread) or "No turn has been traced here yet."
    return _context(history, thread)


def _context(history: History, thread: str) -> str:
    turns = history.threads.recent(thread, 100_000).turns.values()
    turn = next((turn for turn in reversed(turns) if turn.tokens), None)
    if turn is None:
        return "No prompt has been sent in this thread yet."
    rows = [f"| {part} | {tokens} |" for part, tokens in turn.tokens.items()]
    table = "\n".join(["| Part of the window | Tokens |", "|---|--:|", *rows])
    left_out = "\n".join(f"- {notice}" for notice in turn.notices) or "Nothing was left out."
    return f"{table}\n\n{left_out}"
