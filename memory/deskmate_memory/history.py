"""Fits a thread's earlier turns into a token budget.

Turns are replayed exactly as the model saw them, so that its cache still holds. When they outgrow
the budget they are cut to half of it, so that the cache is lost rarely.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, trim_messages

from deskmate_memory.records import Cut, StoredSpan, StoredStep, StoredTurn
from deskmate_memory.threads import Recent

CountMessages = Callable[[Sequence[BaseMessage]], int]


@dataclass(frozen=True)
class History:
    messages: list[BaseMessage]
    cut: Cut
    spans: list[StoredSpan]
    """What the kept turns read."""


def fit_history(
    recent: Recent, budget: int, count: CountMessages, version_of: Callable[[str], str]
) -> History:
    turns, cut = recent.turns, recent.cut
    now = {path: version_of(path) for path in {p for t in turns.values() for p in t.versions}}
    changed = {n: [p for p, was in t.versions.items() if now[p] != was] for n, t in turns.items()}

    def replay(cut: Cut) -> list[BaseMessage]:
        messages = []
        for number, turn in turns.items():
            if number >= cut.kept_from:
                whole = number >= cut.whole_from and not changed[number]
                messages += _whole(turn) if whole else _brief(turn, changed[number])
        return messages

    if turns and count(replay(cut)) > budget:
        end = max(turns) + 1
        brief = replay(Cut(kept_from=cut.kept_from, whole_from=end))
        # The last turn is what a follow-up refers to, so it may take more than half.
        room = min(max(budget // 2, count(brief[-2:])), budget)
        kept = trim_messages(brief, max_tokens=room, token_counter=count, start_on="human")
        cut = Cut(kept_from=end - len(kept) // 2, whole_from=end)
    numbers = [number for number in turns if number >= cut.kept_from]
    return History(
        replay(cut),
        cut,
        [span for number in numbers for span in turns[number].spans],
    )


def step_messages(steps: Sequence[StoredStep]) -> list[BaseMessage]:
    """Each of the model's calls, followed by its result."""
    messages: list[BaseMessage] = []
    for index, step in enumerate(steps):
        if step.observation is not None:
            call = {"name": step.tool, "args": step.arguments, "id": f"call{index:05}"}
            messages.append(AIMessage(step.thought, tool_calls=[call]))
            messages.append(ToolMessage(step.observation, tool_call_id=call["id"]))
    return messages


def _whole(turn: StoredTurn) -> list[BaseMessage]:
    # A proposal that was made by the model's own calls is spelt out in them.
    shows_diff = turn.proposal and not any(step.observation for step in turn.steps)
    diff = f"\n{turn.proposal.diff}" if turn.proposal and shows_diff else ""
    reply = AIMessage((turn.answer or "…") + diff + _outcome(turn))
    return [HumanMessage(turn.prompt), *step_messages(turn.steps), reply]


def _brief(turn: StoredTurn, changed: list[str]) -> list[BaseMessage]:
    names = ", ".join("the list of files" if name == "." else name for name in changed)
    note = f"\n(Out of date: {names} changed after this.)" if changed else ""
    return [HumanMessage(turn.question), AIMessage((turn.answer or "…") + _outcome(turn) + note)]


def _outcome(turn: StoredTurn) -> str:
    return f"\n(Proposal: {turn.proposal.outcome or 'not yet accepted'}.)" if turn.proposal else ""
