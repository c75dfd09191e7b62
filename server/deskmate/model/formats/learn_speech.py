"""Reads off a template's samples what surrounds a thought, and what surrounds text."""

import re
from dataclasses import replace

from deskmate.model.formats.atoms import (
    KEY,
    NAME,
    atoms,
    first_marker,
    has_marker,
    loosely,
    shared_end,
    shared_start,
)
from deskmate.model.formats.samples import TEXT, THOUGHT, VALUE, Samples
from deskmate.model.formats.speech import Speech


def around_thoughts(samples: Samples) -> Speech | None:
    """None if the template writes no thoughts."""
    before, found, after = samples.text(THOUGHT).partition(THOUGHT)
    before_call, found_by_call, called = samples.call({KEY: VALUE}, THOUGHT).partition(THOUGHT)
    to_text, to_call = after.partition(TEXT)[0], called.partition(NAME)[0]
    lead = _without_header(samples.text().partition(TEXT)[0], samples)
    if found and lead.strip() and to_text.endswith(lead) and to_text.removesuffix(lead).strip():
        closing = to_text.removesuffix(lead)
    elif found:
        closing = shared_start(to_text, to_call) if found_by_call else to_text
    else:
        before, unthinking = before_call, samples.call({KEY: VALUE}).partition(NAME)[0]
        closing = to_call.removesuffix(shared_end(to_call, unthinking)) or first_marker(to_call)
    if not has_marker(closing):
        return None
    last = atoms(before.rstrip())[-1] + before[len(before.rstrip()) :]
    openings = [_without_header(text, samples) for text in (before, samples.prompt(True))]
    opening = next((each for each in openings if each.strip() and closing not in each), "")
    switched = samples.prompt(True).removeprefix(shared_start(*map(samples.prompt, (True, False))))
    is_switched = has_marker(switched) and before.endswith(switched)
    return Speech(opening or (switched if is_switched else last), closing)


def around_text(samples: Samples, speech: Speech) -> Speech:
    start, found, end = samples.text().partition(TEXT)
    lead = own_part(start, samples, speech)
    return replace(speech, lead=lead, end=first_marker(end)) if found and lead.strip() else speech


def own_part(start: str, samples: Samples, speech: Speech) -> str:
    """What the model writes of a sample's start: not the header, and not an empty thought."""
    empty = rf"\A(\s*{loosely(speech.opening)})?\s*{loosely(speech.closing)}\s*"
    start = re.sub(empty, "", _without_header(start, samples))
    # Where the prompt has more before the header than the history has, its end is left over.
    return start.removeprefix(first_marker("".join(atoms(samples.prompt(True))[-1:])))


def _without_header(start: str, samples: Samples) -> str:
    """The header lies between the user's words and any reply."""
    starts = filter(None, [samples.prompt(True), samples.text().partition(TEXT)[0]])
    return start.removeprefix(shared_start(start, *starts))
