"""Actions that yield an answer: one call, or one for each part of a long text and one to merge."""

import asyncio
import keyword
from collections import Counter

from deskmate.assistant.actions.format import Action
from deskmate.assistant.actions.library import built_in
from deskmate.assistant.chain import Chain, Variables
from deskmate.assistant.desk import Desk
from deskmate.assistant.language import language_hint
from deskmate.assistant.loop import ending_of
from deskmate.assistant.outcome import Outcome
from deskmate.assistant.prompts import prompt
from deskmate.assistant.targets import Target, find_target
from deskmate.assistant.turn import Citation, Ending
from deskmate.errors import PromptTooLongError, UsageError
from deskmate_memory.errors import StoreError
from deskmate_tools.git import condensed, staged_diffs
from deskmate_tools.search.excerpts import definition_of
from deskmate_tools.search.query import names_used
from deskmate_tools.spans import Observation
from deskmate_tools.syntax import language_of

_CONTEXTS_IN_A_PART = 4
_MOST_PARTS = 24
_NOTE_TOKENS = 110


async def answer_with(desk: Desk, action: Action, argument: str) -> Outcome:
    target, instruction = await asyncio.to_thread(
        find_target, desk, argument, whole_file=action.header.offered == "file"
    )
    if not "".join(target.selected).strip():
        raise UsageError(f"There is no text there in {target.source.name}.")
    if target.diagnostics and action.name == "explain":  # said always, it makes a model invent one
        instruction = f"{prompt('problem')} {instruction}"
    chain = Chain(desk, action)
    used = await asyncio.to_thread(definitions_used, desk, action, target)
    lines = await asyncio.to_thread(list, map(desk.budget().shortened, target.selected))
    if lines != target.selected:
        desk.transcript.notice("The ends of very long lines were left out.")
    variables = {
        **target.variables(f"{instruction} {language_hint(instruction)}".strip()),
        "selection": target.fenced(lines),
        "definitions": used.text,
    }
    desk.transcript.observe(Observation("", (*target.spans, *used.spans)))
    citations = [
        Citation(path=s.path, line=s.line, end_line=s.end_line) for s in desk.transcript.spans
    ]
    key = chain.key(variables)
    earlier = None
    with desk.transcript.surviving(StoreError):
        earlier = await asyncio.to_thread(desk.threads.find, key)
    if earlier:
        desk.transcript.trace.route += ", with the stored answer to the same request"
        desk.transcript.prompt = earlier.prompt
        desk.transcript.say(earlier.answer)
        for notice in earlier.notices:
            desk.transcript.notice(notice)
        return Outcome(Ending.ANSWERED, citations)
    room = chain.room({**variables, "selection": ""}) - chain.reply_tokens - 20
    size = min(room, desk.shares.context * _CONTEXTS_IN_A_PART)
    if size < 50:
        raise UsageError("The request leaves no room for the text. Shorten it, or raise `window`.")
    try:
        ending = await _answer(desk, chain, target, lines, variables, size)
    except PromptTooLongError:  # only a server that counts its own tokens can surprise us
        size = min(size, desk.model.get_num_tokens(variables["selection"])) // 2
        ending = await _answer(desk, chain, target, lines, variables, size)
    return Outcome(ending, citations, key=key if ending == Ending.ANSWERED else None)


async def _answer(
    desk: Desk, chain: Chain, target: Target, lines: list[str], variables: Variables, size: int
) -> Ending:
    parts = await asyncio.to_thread(_split, desk, lines, size)
    if len(parts) > 1:
        if len(parts) > _MOST_PARTS:
            start = target.first + sum(map(len, parts[:_MOST_PARTS]))
            desk.transcript.notice(f"Lines {start}-{target.last} were left out: it is too long.")
        notes = await _notes(
            desk, chain, variables, [target.fenced(p) for p in parts[:_MOST_PARTS]]
        )
        chain = Chain(desk, built_in()["_merge"])
        while len(groups := _split(desk, notes, max(size, 3 * _NOTE_TOKENS))) > 1:
            notes = await _notes(desk, chain, variables, ["\n".join(group) for group in groups])
        variables = {**variables, "selection": "\n".join(notes)}
    desk.transcript.prompt = chain.request(variables).text
    return ending_of(await chain.run(variables, desk.transcript.say), desk.transcript)


async def _notes(desk: Desk, chain: Chain, variables: Variables, parts: list[str]) -> list[str]:
    notes = []
    for index, part in enumerate(parts):
        desk.transcript.progress(f"Reading part {index + 1} of {len(parts)}", index / len(parts))
        given = {"file": f"part {index + 1} of {variables['file']}", "selection": part}
        reply = await chain.run(given, lambda _: None, max_tokens=_NOTE_TOKENS)
        note = " ".join(reply.text.split())
        while desk.model.get_num_tokens(note) > _NOTE_TOKENS * 1.3:  # so that merging must shrink
            note = note[: len(note) * 3 // 4]
        notes.append(f"- {note}")
    return notes


def _split(desk: Desk, lines: list[str], size: int) -> list[list[str]]:
    """Parts end before a line at the margin where they can."""
    parts, start = list[list[str]](), 0
    while start < len(lines) and len(parts) <= _MOST_PARTS:
        end = start + desk.budget(size).fitting(lines[start : start + size])
        if end < len(lines):
            cuts = range(end, (start + end) // 2, -1)
            end = next((i for i in cuts if lines[i][:1].strip() and not lines[i - 1].strip()), end)
        parts.append(lines[start:end])
        start = end
    return parts


def definitions_used(desk: Desk, action: Action, target: Target) -> Observation:
    """What the workspace says of the functions, classes and constants that the target uses."""
    if "definitions" not in action.variables:
        return Observation("")
    if not (desk.searcher and target.source.in_workspace and language_of(target.source.name)):
        return Observation("")
    uses = Counter(names_used("\n".join(target.selected[:300])))
    found: list[Observation] = []
    tokens = desk.shares.context // 2
    for name, _ in uses.most_common(30):
        if keyword.iskeyword(name) or tokens < 30:
            continue
        budget = desk.budget(min(tokens, max(desk.shares.context // 5, 100)))
        shown = definition_of(desk.searcher, name, target.source.name, budget)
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


async def draft_commit(desk: Desk, action: Action, instruction: str) -> Outcome:
    if desk.workspace is None:
        raise UsageError("No folder is open, so there is no repository.")
    diffs, hidden = await asyncio.to_thread(staged_diffs, desk.workspace)
    if hidden:
        desk.transcript.notice(f"Staged files left out as secret, ignored or too many: {hidden}.")
    if not diffs:
        raise UsageError("Nothing is staged. Run `git add` first.")
    chain = Chain(desk, action)
    room = chain.room({"instruction": instruction}) - chain.reply_tokens
    shown, is_cut = condensed(diffs, desk.budget(min(room, 3 * desk.shares.context)))
    if is_cut:
        desk.transcript.notice("The diff is long, so only the start of each file's was read.")
    variables = await chain.after_steps({"selection": shown, "instruction": instruction})
    desk.transcript.prompt = chain.request(variables).text
    return Outcome(ending_of(await chain.run(variables, desk.transcript.say), desk.transcript))
