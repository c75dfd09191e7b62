"""Brings facts and earlier turns back for a question."""

import re
import time
from dataclasses import dataclass, replace

from deskmate.assistant.desk import Desk
from deskmate.assistant.prompts import prompt
from deskmate_memory.recall import Recalled
from deskmate_memory.subjects import asks_nothing, same_subject
from deskmate_memory.words import telling
from deskmate_tools.spans import Observation

_MOST_TURNS = 3
_A_MERE_NOD = 200  # characters of a reply to a statement, which would only hide the update
_EMBEDDED_AT_ONCE = 8
_OTHER_THREADS = re.compile(
    r"\b((other|another|earlier|previous|last|old) (thread|conversation|chat)s?|last (time|week)"
    r"|yesterday|the other day|(did|have) (we|i) (discuss|decide|talk|say|tell|agree)\w*)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Remembered:
    text: str = ""
    is_told: bool = False
    """Whether a fact or something that the user said bears on the question, shown here or not."""


def remember_for(desk: Desk, kept_from: int) -> Remembered:
    """Turns before `kept_from` have left the prompt. A part's prompt holds no turn at all."""
    question, transcript, began = desk.question.text, desk.transcript, time.monotonic()
    is_part = transcript.is_part
    facts, recalls = facts_for(desk, question), desk.strategy.name == "auto" or is_part
    found: list[Recalled] = []
    if desk.recent.turns or kept_from or is_part:
        if kept_from and recalls:
            desk.recall.embed_missing(_EMBEDDED_AT_ONCE)
        found = _current(desk, desk.recall.find(question, transcript.thread))
    is_told = bool(facts) or any(
        not each.turn.spans and "?" not in each.turn.question for each in found
    )
    if not recalls or (not is_part and all(each.number >= kept_from for each in found)):
        found = []
    if not found and not is_told and (about := _OTHER_THREADS.search(question)):
        query = question.replace(about[0], "")
        found = _current(desk, desk.recall.find(query, transcript.thread, elsewhere=True))
        is_told = bool(found)
    blocks = [_quoted(desk, found, desk.shares.recalled)] if found else []
    if found:
        transcript.own_step("recall", {"query": question}, began)
    # The facts are in the instructions too, but a small model heeds what is near.
    return Remembered("\n\n".join(filter(None, [*blocks, facts])), is_told)


def recall_elsewhere(desk: Desk, query: str) -> Observation:
    desk.recall.embed_missing(_EMBEDDED_AT_ONCE)
    found = _current(desk, desk.recall.find(query, desk.transcript.thread, elsewhere=True))
    if not found:
        return Observation("No other thread speaks of that.")
    return Observation(_quoted(desk, found, desk.shares.context))


def facts_for(desk: Desk, request: str) -> str:
    """Those that share most words with it, as text for a prompt."""
    asked = set(telling(request))
    shared = {fact: len(asked.intersection(telling(fact.text))) for fact in desk.facts}
    best = max(shared.values(), default=0)
    if not (best > 1 or 3 * best >= len(asked) > 0):
        return ""
    rows = [f"- {fact.text}" for fact in desk.facts if shared[fact] == best][-_MOST_TURNS:]
    return prompt("facts", facts="\n".join(rows[: desk.budget(desk.shares.facts).fitting(rows)]))


def _current(desk: Desk, found: list[Recalled]) -> list[Recalled]:
    """Without what has been overtaken: by a later statement, a fact, or a change to a file."""
    kept, workspace = [], desk.workspace
    for each in found:
        turn = each.turn
        later = [
            o.turn.question for o in found if o.thread == each.thread and o.number > each.number
        ]
        restated = [text for text in [*later, *(f.text for f in desk.facts)] if "?" not in text]
        if turn.ending == "not_found" or any(same_subject(turn.question, t) for t in restated):
            continue
        if not workspace or all(workspace.version(p) == was for p, was in turn.versions.items()):
            kept.append(each)
        elif asks_nothing(turn.question):  # what the user said still holds
            kept.append(replace(each, turn=turn.model_copy(update={"answer": "…", "spans": ()})))
    return kept


def _quoted(desk: Desk, found: list[Recalled], room: int) -> str:
    """The best match and the latest come first, since those two settle what holds."""
    latest = max(found, key=lambda each: (each.thread_id, each.number))
    blocks: dict[tuple[int, int], str] = {}
    is_update = len(found) > 1 and asks_nothing(latest.turn.question)
    for each in [found[0], latest, *found[1:]]:
        if (place := (each.thread_id, each.number)) in blocks or len(blocks) == _MOST_TURNS:
            continue
        said, answer = each.turn.question, each.turn.answer.strip()
        whole = prompt("update" if is_update and each is latest else "recalled", said=said)
        if not (is_update and asks_nothing(said) and len(answer) < _A_MERE_NOD):
            whole += f"\nYou replied: {answer}"
        share = room if blocks or latest is found[0] else room // 2
        text = _excerpt(desk, whole, share)
        if text != whole and blocks and each is not latest:
            continue
        if text != whole:
            desk.transcript.notice("A recalled turn was too long to bring back whole.")
        blocks[place] = text
        room -= desk.model.get_num_tokens(text)
        desk.transcript.recalled_from.add(each.thread_id)
    # Unless it is told outright, a small model repeats whichever is worded like the question.
    closing = f"\n\n{prompt('after_update')}" * is_update
    return "\n".join(blocks[place] for place in sorted(blocks)) + closing


def _excerpt(desk: Desk, text: str, room: int) -> str:
    """The sentences that share most with the question, word for word and in their order."""
    if desk.model.get_num_tokens(text) <= room:
        return text
    asked = set(telling(desk.question.text))
    sentences = [part[: 2 * max(room, 0)] for part in re.split(r"(?<=[.!?])\s+|\n+", text)]
    order = sorted(
        range(len(sentences)), key=lambda i: -len(asked.intersection(telling(sentences[i])))
    )
    chosen = order[: desk.budget(room).fitting([sentences[index] for index in order])]
    return " … ".join(sentences[index] for index in sorted(chosen))
