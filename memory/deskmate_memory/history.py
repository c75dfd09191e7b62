"""Fits a thread's earlier turns into a token budget.

Turns are replayed exactly as the model saw them, so that its cache still holds. When they outgrow
the budget, what they read goes first, and then the oldest turns.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, trim_messages

from deskmate_memory.records import Cut, StoredSpan, StoredStep, StoredTurn, Summary
from deskmate_memory.threads import Recent

CountMessages = Callable[[Sequence[BaseMessage]], int]


@dataclass(frozen=True)
class Strategy:
    name: Literal["auto", "buffer", "window", "summary"] = "auto"
    window_turns: int = 6

    @property
    def summarizes(self) -> bool:
        return self.name in ("auto", "summary")


@dataclass(frozen=True)
class History:
    messages: list[BaseMessage]
    cut: Cut
    spans: list[StoredSpan]
    """What the kept turns read."""


def fit_history(
    recent: Recent,
    strategy: Strategy,
    budget: int,
    count: CountMessages,
    version_of: Callable[[str], str],
) -> History:
    """The summary has a budget of its own, and is in the result's cut."""
    turns, kept_from, whole_from = recent.turns, recent.cut.kept_from, recent.cut.whole_from
    numbers = list(turns)
    if strategy.name == "window" and numbers:
        kept_from = numbers[-strategy.window_turns :][0]
    elif strategy.name == "summary" and numbers:
        kept_from = max(kept_from, min(recent.summary.end, numbers[-1]))
    now = {path: version_of(path) for path in {p for t in turns.values() for p in t.versions}}
    changed = {n: [p for p, was in t.versions.items() if now[p] != was] for n, t in turns.items()}

    def replay() -> list[BaseMessage]:
        messages = []
        for number, turn in turns.items():
            if number >= kept_from:
                whole = number >= whole_from and not changed[number]
                messages += _whole(turn) if whole else _brief(turn, changed[number])
        return messages

    if count(messages := replay()) > budget and numbers:
        whole_from = numbers[-1] + 1
        brief = replay()
        # Cutting to half leaves room for many turns before the cache is lost again. The last turn
        # is what a follow-up refers to, so it may take more.
        room = min(max(budget // 2, count(brief[-2:])), budget) if strategy.summarizes else budget
        kept = trim_messages(brief, max_tokens=room, token_counter=count, start_on="human")
        if len(kept) < len(brief):
            kept_from = numbers[-len(kept) // 2] if kept else whole_from
        messages = replay()
    summary = _summary_to_use(recent, kept_from) if strategy.summarizes else Summary()
    return History(
        messages,
        Cut(kept_from=kept_from, whole_from=whole_from, summary=summary),
        [span for number in numbers if number >= kept_from for span in turns[number].spans],
    )


def _summary_to_use(recent: Recent, kept_from: int) -> Summary:
    """One that was written ahead waits for the cut, since it changes the start of the prompt."""
    return recent.summary if recent.cut.summary.end < kept_from else recent.cut.summary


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
    read = ", ".join(list(dict.fromkeys(span.path for span in turn.spans))[:3])
    names = ", ".join("the list of files" if name == "." else name for name in changed)
    note = f"\n(Out of date: {names} changed after this.)" if changed else ""
    return [
        HumanMessage(f"(Read: {read})\n{turn.question}" if read else turn.question),
        AIMessage((turn.answer or "…") + _outcome(turn) + note),
    ]


def _outcome(turn: StoredTurn) -> str:
    return f"\n(Proposal: {turn.proposal.outcome or 'not yet accepted'}.)" if turn.proposal else ""
