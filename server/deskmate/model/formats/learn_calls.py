"""Reads off a template's samples how a call is written."""

import contextlib
import json
import re

from deskmate.model.formats.arguments import (
    ArgumentForm,
    Arguments,
    JsonArguments,
    QuotedArguments,
    TaggedArguments,
)
from deskmate.model.formats.atoms import (
    CALL_ID,
    KEY,
    NAME,
    atoms,
    first_marker,
    shared_end,
    shared_start,
)
from deskmate.model.formats.calls import CallFormat
from deskmate.model.formats.learn_speech import own_part
from deskmate.model.formats.samples import (
    AWKWARD,
    SECOND_KEY,
    SECOND_VALUE,
    TEXT,
    TOOL,
    VALUE,
    Samples,
)
from deskmate.model.formats.speech import Speech

_PAIR: Arguments = {KEY: VALUE, SECOND_KEY: SECOND_VALUE}
_PARTS = re.compile(f"(.*{NAME}.*?){KEY}(.*){VALUE}(.*?){SECOND_KEY}.*{SECOND_VALUE}(.*)", re.S)
_OTHER_VALUES = {
    "integer": (77001, "77001"),
    "number": (77001.5, r"77001\.5"),
    "boolean": (True, "[Tt]rue"),
    "array": ([77001], r"\[\s*77001\s*\]"),
    "object": ({"k": 77001}, r"\{\W*k\W*77001\s*\}"),
}


def writes_calls(samples: Samples) -> bool:
    return bool(_PARTS.match(samples.call(_PAIR)))


def call_format(samples: Samples, speech: Speech) -> CallFormat | None:
    """None unless an awkward call that the template writes can be read back as it was."""
    if not (split := _split(samples)):
        return None
    head, arguments, tail = split
    head = re.sub(r"\b[01]\b", CALL_ID, _own_part(head, samples, speech))  # calls may be numbered
    end_of_turn = samples.text().partition(TEXT)[2]
    marker = first_marker(head.partition(NAME)[0])
    if marker in speech.opening + speech.closing + speech.lead + end_of_turn:
        marker = ""
    tail = tail.partition(first_marker(end_of_turn) or TEXT)[0]
    calls = CallFormat(head, arguments, tail, marker)
    written = _own_part(samples.call(arguments.replayed(AWKWARD)), samples, speech)
    with contextlib.suppress(ValueError):
        if calls.parse(written, [TOOL]) == (NAME, AWKWARD):
            return calls
    return None


def _own_part(sample: str, samples: Samples, speech: Speech) -> str:
    start, name, rest = sample.partition(NAME)
    return own_part(start, samples, speech) + name + rest


def _split(samples: Samples) -> tuple[str, ArgumentForm, str] | None:
    """Into what comes before the arguments, their form, and what comes after."""
    sample = samples.call(_PAIR)
    if not (parts := _PARTS.match(sample)):
        return None
    head, opening, separator, tail = parts.groups()
    turned = samples.call(dict(reversed(_PAIR.items())))
    sorts_keys = turned.find(VALUE) < turned.find(SECOND_VALUE)
    with contextlib.suppress(ValueError):
        value, end = json.JSONDecoder().raw_decode(sample, start := head.rindex("{"))
        if value == _PAIR:
            form = JsonArguments(sample[start:end] == json.dumps(_PAIR), sorts_keys)
            return head[:start], form, sample[end:]
    tail = tail.replace(SECOND_KEY, KEY)  # a closing tag may name its key
    closing = shared_start(separator, tail)
    between, tail = separator.removeprefix(closing), tail.removeprefix(closing)
    if head.endswith("{") and opening == f":{closing}" and first_marker(closing):
        return head[:-1], QuotedArguments(closing, sorts_keys), tail.removeprefix("}")
    if not (closing.strip() and tail.strip()):
        return None
    lead = shared_end(head.rpartition(NAME)[2], between)
    frames = {"string": (f"{lead}{KEY}{opening}", closing)}
    for kind, (value, pattern) in _OTHER_VALUES.items():
        around = f"(?s){KEY}(.*?){pattern}(.*?){re.escape(between)}{SECOND_KEY}"
        found = re.search(around, samples.call(_PAIR | {KEY: value}))
        frames[kind] = (f"{lead}{KEY}{found[1]}", found[2]) if found else frames["string"]
    last = tail.removesuffix(tail.lstrip()) + atoms(tail.lstrip())[0]
    tagged = TaggedArguments(frames, between.removesuffix(lead), last, sorts_keys)
    return head.removesuffix(lead), tagged, tail.removeprefix(last)
