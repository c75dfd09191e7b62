"""The questions of which code can do most: the model only puts into words what it is shown."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from deskmate.assistant.guided.wording.intent import Intent
from deskmate.assistant.proposals.review import Review
from deskmate.assistant.toolset.following import chain_from, show_chain
from deskmate.assistant.toolset.frames import show_stops, stops_in
from deskmate.assistant.toolset.symbols import find_symbol
from deskmate.assistant.turn.events import EventLog
from deskmate.edits.reply import fenced
from deskmate.languages.codebase import Codebase
from deskmate.languages.servers import UnavailableError
from deskmate_tools.errors import ToolError
from deskmate_tools.project_map import layout, project_map
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.query import identifiers
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.spans import Budget, Observation, Span


@dataclass(frozen=True)
class EverydayJob:
    tool: str
    shown: Observation
    form: str = "question"
    """The prompt's name. Empty if code has the whole answer."""
    opening: str = ""
    closing: str = ""
    """What code says before the model's words, and after them."""
    cited: Sequence[Span] = ()
    arguments: Mapping[str, str] = field(default_factory=dict)
    is_all: bool = True
    """No search is to follow."""
    leads_to: Collection[tuple[str, int]] = ()
    """The file and line of each definition of which a search may add more."""


def job_for(
    intent: Intent, code: Codebase, budget: Budget, log: EventLog, in_hand: Sequence[str]
) -> EverydayJob | None:
    if intent.pasted:
        return _frames(intent, code, _less(budget))
    if not in_hand and any(each.asks_for_overview for each in (intent, *intent.parts[:1])):
        return overview(code.searcher, budget)
    if intent.asks_for_diff or (intent.asks_for_review and not in_hand):
        try:
            return review(code, budget, log)
        except ToolError as error:
            return EverydayJob("git_diff", Observation(str(error), cut=str(error)))
    if (name := intent.uses_of) and code.searcher.defining(name.rpartition(".")[2]):
        return _uses(intent, code, _less(budget), name)
    return None if in_hand or intent.asks_for_a_fact else _chain(intent, code, _less(budget))


def overview(searcher: Searcher, budget: Budget) -> EverydayJob:
    """A small model would list the files wrongly, or not at all."""
    shown = project_map(searcher, _less(budget))
    parts = layout(searcher, _less(budget))
    return EverydayJob("project_map", shown, "overview", closing=f"\n\n{parts}", cited=shown.spans)


def review(code: Codebase, budget: Budget, log: EventLog) -> EverydayJob:
    found = Review.of_uncommitted(code, log)
    if not found.files:
        said = "Nothing has changed since the last commit."
        return EverydayJob("git_diff", Observation(said), "", opening=said)
    shown = found.shown(budget, with_callers=True)
    changed = [f"- {each.heading}." for each in found.altered if each.member][:20]
    opening = "\n\n".join(filter(None, [found.verdict, "\n".join(changed)]))
    told = Observation(f"{shown.text}\n\n{found.verdict}", shown.spans, shown.cut)
    return EverydayJob("git_diff", told, "review", f"{opening}\n\n", cited=shown.spans[:20])


def _frames(intent: Intent, code: Codebase, budget: Budget) -> EverydayJob | None:
    if not (stops := stops_in(code, intent.pasted)):
        return None
    lines = code.workspace.lines
    cited = [Span.of(stop.path, lines(stop.path), stop.line, stop.line) for stop in stops[:3]]
    return EverydayJob("read_frames", show_stops(code, stops[:3], budget), "debug", cited=cited)


def _uses(intent: Intent, code: Codebase, budget: Budget, name: str) -> EverydayJob:
    found = find_symbol(code, budget, name)
    if not (found.spans and intent.asks_only_for_uses):
        return EverydayJob("find_symbol", found, arguments={"name": name})
    said = f"These places have that name:\n\n{fenced(found.text)}"  # a model names only one
    return EverydayJob("find_symbol", found, "", said, cited=found.spans, arguments={"name": name})


def _chain(intent: Intent, code: Codebase, budget: Budget) -> EverydayJob | None:
    """For an open question about one function."""
    names = identifiers(intent.text[:600])
    spelt = [
        w for w in re.findall(r"[\w.:]*\w", intent.text[:600]) if re.split("[.:]", w)[-1] in names
    ]
    found = {named[0] for word in spelt[:6] if (named := code.outlines.called(word))}
    found = {
        each for each in found if each.definition.is_function and kind_of(each.path) == Kind.SOURCE
    }
    try:
        if len(found) != 1 or not (chain := chain_from(code, found.pop(), budget)).callees:
            return None
    except UnavailableError:
        return None
    return EverydayJob(
        "follow_calls",
        show_chain(chain, budget),
        "chain",
        closing=f"\n\nThe calls, as the code has them:\n{chain.outline()}",
        cited=[chain.found.span, *(link.found.head for link in chain if link.depth)],
        arguments={"name": chain.found.title},
        is_all=False,
        leads_to={(link.found.path, link.found.head.line) for link in chain},
    )


def _less(budget: Budget) -> Budget:
    """Only a review needs all of it."""
    return budget.at_most(max(budget.tokens // 3, 700))
