"""Actions that yield an answer: one call, or one for each part of a long text and one to merge."""

import asyncio
import keyword
from collections import Counter

from deskmate.assistant.actions.chain import Chain, Variables
from deskmate.assistant.actions.parsing import Action
from deskmate.assistant.actions.registry import built_in
from deskmate.assistant.prompt.citations import citations_of
from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.prompt.turn_model import ModelCall, TurnModel
from deskmate.assistant.toolset.turn_context import Route
from deskmate.assistant.turn.events import Prompted
from deskmate.assistant.turn.outcome import Outcome
from deskmate.assistant.turn.result import Ending
from deskmate.edits.target import Target
from deskmate.errors import PromptTooLongError, UsageError
from deskmate_memory.errors import StoreError
from deskmate_memory.threads import Threads
from deskmate_tools.search.excerpts import definition_of
from deskmate_tools.search.query import names_used
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.spans import Observation
from deskmate_tools.syntax import language_of

_CONTEXTS_IN_A_PART = 4
_MOST_PARTS = 24
_NOTE_TOKENS = 110


def explain(
    action: Action,
    target: Target,
    instruction: str,
    used: Observation,
    threads: Threads,
    model: TurnModel,
) -> Route:
    """`used` is what the target's names mean."""
    if not "".join(target.selected).strip():
        raise UsageError(f"There is no text there in {target.source.name}.")
    if target.diagnostics and action.name == "explain":  # said always, it makes a model invent one
        instruction = f"{prompt('problem')} {instruction}".strip()
    chain = Chain(action, model)
    log = model.log
    lines = [*map(model.budget().shortened, target.selected)]
    if lines != target.selected:
        log.notice("The ends of very long lines were left out.")
    variables = target.variables(instruction)
    variables |= {"selection": target.fenced(lines), "definitions": used.text}
    log.observe(Observation("", spans := (*target.spans, *used.spans)))
    key, earlier = chain.key(variables), None
    with log.surviving(StoreError):
        earlier = threads.find(key)

    async def repeat() -> Outcome:
        assert earlier is not None
        log.add(Prompted(earlier.prompt))
        log.say(earlier.answer)
        for notice in earlier.notices:
            log.notice(notice)
        return Outcome(Ending.ANSWERED, citations_of(spans))

    if earlier:
        return Route(f"{action.title}, with the stored answer to the same request", repeat)
    room = chain.room({**variables, "selection": ""}) - chain.reply_tokens - 20
    size = min(room, model.tokens.context * _CONTEXTS_IN_A_PART)
    if size < 50:
        raise UsageError("The request leaves no room for the text. Shorten it, or raise `window`.")

    async def run() -> Outcome:
        try:
            ending = await _answer(model, chain, target, lines, variables, size)
        except PromptTooLongError:  # only a server that counts its own tokens can surprise us
            half = min(size, model.count(variables["selection"])) // 2
            ending = await _answer(model, chain, target, lines, variables, half)
        return Outcome(ending, citations_of(spans), key=key if ending == Ending.ANSWERED else None)

    def first_call() -> ModelCall | None:
        return chain.call(variables) if len(_split(model, lines, size)) == 1 else None

    return Route(action.title, run, first_call)


async def _answer(
    model: TurnModel,
    chain: Chain,
    target: Target,
    lines: list[str],
    variables: Variables,
    size: int,
) -> Ending:
    parts = await asyncio.to_thread(_split, model, lines, size)
    if len(parts) > 1:
        if len(parts) > _MOST_PARTS:
            start = target.first + sum(map(len, parts[:_MOST_PARTS]))
            model.log.notice(f"Lines {start}-{target.last} were left out: it is too long.")
        texts = [target.fenced(part) for part in parts[:_MOST_PARTS]]
        notes = await _notes(model, chain, variables, texts)
        chain = Chain(built_in()["_merge"], model)
        while len(groups := _split(model, notes, max(size, 3 * _NOTE_TOKENS))) > 1:
            notes = await _notes(model, chain, variables, ["\n".join(group) for group in groups])
        variables = {**variables, "selection": "\n".join(notes)}
    return await chain.answer(variables)


async def _notes(
    model: TurnModel, chain: Chain, variables: Variables, parts: list[str]
) -> list[str]:
    notes = []
    for index, part in enumerate(parts):
        model.log.progress(f"Reading part {index + 1} of {len(parts)}", index / len(parts))
        given = {"file": f"part {index + 1} of {variables['file']}", "selection": part}
        reply = await chain.run(given, max_tokens=_NOTE_TOKENS)
        note = " ".join(reply.text.split())
        while model.count(note) > _NOTE_TOKENS * 1.3:  # so that merging must shrink
            note = note[: len(note) * 3 // 4]
        notes.append(f"- {note}")
    return notes


def _split(model: TurnModel, lines: list[str], size: int) -> list[list[str]]:
    """Parts end before a line at the margin where they can."""
    parts, start = list[list[str]](), 0
    while start < len(lines) and len(parts) <= _MOST_PARTS:
        end = start + model.budget(size).fitting(lines[start : start + size])
        if end < len(lines):
            cuts = range(end, (start + end) // 2, -1)
            end = next((i for i in cuts if lines[i][:1].strip() and not lines[i - 1].strip()), end)
        parts.append(lines[start:end])
        start = end
    return parts


def definitions_used(target: Target, searcher: Searcher | None, model: TurnModel) -> Observation:
    """What the workspace says of the functions, classes and constants that the target uses."""
    if not (searcher and target.source.in_workspace and language_of(target.source.name)):
        return Observation("")
    uses = Counter(names_used("\n".join(target.selected[:300])))
    found: list[Observation] = []
    tokens = model.tokens.context // 2
    for name, _ in uses.most_common(30):
        if keyword.iskeyword(name) or tokens < 30:
            continue
        budget = model.budget(min(tokens, max(model.tokens.context // 5, 100)))
        shown = definition_of(searcher, name, target.source.name, budget)
        span = shown.spans[0] if shown else None
        if (
            shown
            and span
            and not (span.path == target.source.name and target.first <= span.line <= target.last)
        ):
            found.append(shown)
            tokens -= budget.count(shown.text)
    text = "\n\n".join(["Definitions that the code uses:", *(shown.text for shown in found)])
    return Observation(text if found else "", tuple(s for shown in found for s in shown.spans))
