"""Takes the obvious first steps in code, so that the usual question costs one model call."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from deskmate.assistant import routing
from deskmate.assistant.chat_tools import problems
from deskmate.assistant.desk import Desk
from deskmate.assistant.focus import open_focus
from deskmate.assistant.retrieval.following import follow, points_elsewhere
from deskmate.assistant.retrieval.followups import standalone
from deskmate.assistant.retrieval.judging import Finding, Verdict, look_for
from deskmate.assistant.retrieval.naming import named_in, show
from deskmate.assistant.turn import Focus
from deskmate_memory.records import StoredTurn
from deskmate_tools.calculate import calculate
from deskmate_tools.errors import ToolError
from deskmate_tools.git import git_diff
from deskmate_tools.project_map import project_map
from deskmate_tools.search.excerpts import excerpts, passage
from deskmate_tools.search.searcher import Results, Searcher
from deskmate_tools.search.terms import terms
from deskmate_tools.spans import Observation, Span
from deskmate_tools.symbols import find_symbol
from deskmate_tools.syntax import enclosing

_LEAST_WORTH_SEARCHING, _LEAST_WORTH_SHOWING = 150, 50  # tokens
_LINES_ABOVE_CURSOR = 15


@dataclass(frozen=True)
class Gathered:
    context: str
    """Empty for a general question."""
    finding: Finding | None = None
    """Where the answer has to come from a search alone."""
    uses: Observation | None = None
    """Where a name's uses are all that is asked for."""


def stand_alone(desk: Desk, text: str, question: str, answer: str) -> str:
    searcher = desk.searcher
    if not searcher or not question:
        return text
    return standalone(text, question, answer, lambda name: bool(searcher.defining(name)))


def _following_on(desk: Desk, last: StoredTurn) -> str:
    """Where the last turn named no definition, "who calls it?" means the one that it cited."""
    text, cited = desk.question.text, ""
    if desk.workspace and last.citations and routing.asks_for_uses_of(text):
        path, first, end = last.citations[0]
        with contextlib.suppress(ToolError):
            definition = enclosing(path, desk.workspace.lines(path), first, end)
            cited = f" `{definition.name}`" if definition else ""
    return stand_alone(desk, text, last.question, last.answer[:900] + cited)


class Gatherer:
    def __init__(self, desk: Desk, tokens: int, *, is_told: bool = False) -> None:
        """`is_told`: the user has spoken of the matter, so a weak match would only mislead."""
        self._desk, self._left, self._is_told = desk, tokens, is_told
        self._blocks: list[str] = []
        self._uses: Observation | None = None
        self._step_began = time.monotonic()

    async def gather(self) -> Gathered:
        desk, text = self._desk, self._desk.question.text
        if expression := routing.arithmetic_in(text):
            with contextlib.suppress(ToolError):
                result = Observation(f"{expression} = {calculate(expression)}")
                self._take(result, "calculate", expression=expression)
                return Gathered(result.text)
        focus = desk.question.focus
        if focus and focus.diagnostics and not focus.lines and routing.asks_for_problems(text):
            await self._run("diagnostics", lambda: problems(desk))
        elif focus and (focus.lines or routing.points_at_document(text)):
            await self._add_focus(focus)
        finding = None
        if searcher := desk.searcher:
            last = desk.recent.last
            if last and last.spans:
                text = await asyncio.to_thread(_following_on, desk, last)
            if not await self._add_asked_for(searcher, text):
                await self._add_named(searcher)
                if self._left >= _LEAST_WORTH_SEARCHING:
                    finding = await self._add_search(searcher, text)
        return Gathered("\n\n".join(self._blocks), finding, self._uses)

    async def _add_asked_for(self, searcher: Searcher, text: str) -> bool:
        """Runs the tool that the question all but names."""
        workspace, budget = searcher.workspace, self._desk.budget(max(self._left, 50))
        name = routing.asks_for_uses_of(text) or ""
        homes = await asyncio.to_thread(searcher.defining, name.rpartition(".")[2]) if name else []
        if routing.asks_for_overview(text):
            await self._run("project_map", lambda: project_map(searcher, budget))
        elif routing.asks_for_changes(text):
            await self._run("git_diff", lambda: git_diff(workspace, budget, None))
        elif homes:
            work = partial(find_symbol, searcher, budget, name)
            found = await self._run("find_symbol", work, name=name)
            self._uses = found if found.spans and routing.asks_only_for_uses(text) else None
        else:
            return False
        return True

    async def _run(
        self, tool: str, work: Callable[[], Observation], **arguments: Any
    ) -> Observation:
        try:
            observation = await asyncio.to_thread(work)
        except ToolError as error:
            observation = Observation(str(error), cut=str(error))
        self._take(observation, tool, **arguments)
        return observation

    def _take(self, observation: Observation, tool: str | None = None, **arguments: Any) -> None:
        transcript = self._desk.transcript
        if tool:
            transcript.own_step(tool, arguments, self._step_began)
        self._step_began = time.monotonic()
        transcript.observe(observation)
        self._blocks.append(observation.text)
        self._left -= self._desk.model.get_num_tokens(observation.text)

    async def _add_focus(self, focus: Focus) -> None:
        desk = self._desk
        try:
            document = await asyncio.to_thread(open_focus, focus, desk.workspace)
        except ToolError as error:
            desk.transcript.notice(str(error))
            return
        first = max((focus.cursor or 1) - _LINES_ABOVE_CURSOR, 1)
        first, last = focus.lines or (first, len(document.lines))
        # What the user selected is worth waiting for.
        budget = desk.budget(self._left * (2 if focus.lines else 1))
        shown = await asyncio.to_thread(passage, document.name, document.lines, first, last, budget)
        problems = [d for d in focus.diagnostics if first <= d.line <= last][:5]
        text = "\n".join([shown.text, *(f"Line {d.line}: {d.message[:300]}" for d in problems)])
        self._take(Observation(text, shown.spans if document.in_workspace else (), shown.cut))

    async def _add_named(self, searcher: Searcher) -> None:
        """They share the room. Short ones go first, and leave the others what they can spare."""
        desk = self._desk
        named = await asyncio.to_thread(named_in, searcher, desk.question.text)
        for fault in named.faults:
            self._take(Observation(fault, cut=fault))
        places = sorted(named.places, key=lambda place: place.last - place.first)
        for index, place in enumerate(places):
            if self._left < _LEAST_WORTH_SHOWING:
                desk.transcript.notice(f"There was no room for {place.path} in the prompt.")
                continue
            budget = desk.budget(max(self._left // (len(places) - index), _LEAST_WORTH_SHOWING))
            tool, shown = await asyncio.to_thread(show, searcher, place, desk.question.text, budget)
            lines = {} if place.is_whole else {"start": place.first, "end": place.last}
            self._take(shown, tool, path=place.path, **lines)

    async def _add_search(self, searcher: Searcher, query: str) -> Finding | None:
        desk, text = self._desk, self._desk.question.text
        finding = await asyncio.to_thread(look_for, searcher, query)
        results, is_whole = finding.results, searcher.workspace.listing.complete
        if searcher.unread or not is_whole:
            desk.transcript.notice(
                "This workspace is large, and not all of it has been searched yet. "
                "`deskmate index` reads the rest; a smaller folder is quicker."
            )
            if finding.verdict == Verdict.ABSENT:  # it may be in a file that has not been read
                finding = replace(finding, verdict=Verdict.DOUBTFUL)
            finding = replace(finding, missing=[])
        last = desk.recent.last
        follows_on = last is not None and bool(last.spans) and routing.refers_back(text)
        stands_alone = routing.is_question(text) and not (self._blocks or follows_on)
        if (self._is_told or routing.is_statement(text)) and finding.verdict != Verdict.ENOUGH:
            return None
        if self._blocks or (last and follows_on and last.question.startswith("/")):
            # With text already in hand, only the definitions that the question names add to it.
            shown = {(s.path, n) for s in desk.transcript.spans for n, _ in s.numbered()}
            hits = [h for h in results.hits if h.named and (h.path, h.chunk.head) not in shown]
            results = replace(results, hits=hits)
            if not hits:
                return None
        elif not routing.is_about_workspace(query, searcher.workspace.root.name, results.hits):
            return None
        elif routing.asks_where_defined(query):  # its uses would only mislead
            results = replace(results, hits=[h for h in results.hits if h.named] or results.hits)
        if stands_alone and finding.verdict == Verdict.ABSENT:
            results = replace(results, hits=[])
        for earlier in finding.queries[:-1]:
            desk.transcript.own_step("search", {"query": earlier})
        if not (points_elsewhere(query) and await self._add_followed(searcher, query, results)):
            budget = desk.budget(self._left)
            found = await asyncio.to_thread(excerpts, searcher, budget, results)
            self._take(found, "search", query=finding.queries[-1])
        return finding if stands_alone else None

    async def _add_followed(self, searcher: Searcher, query: str, results: Results) -> bool:
        """The definition that the question names, then the one that it leads to."""
        start = next((hit for hit in results.hits if hit.named), None)
        if start is None:
            return False
        budget = self._desk.budget(self._left // 2)
        lines = await asyncio.to_thread(searcher.workspace.lines, start.path)
        whole = Span.of(start.path, lines, start.chunk.line, start.chunk.end_line)
        second = await asyncio.to_thread(follow, searcher, query, whole, results.weights, budget)
        if second is None:
            return False
        name, definition = second
        weights = results.weights | dict.fromkeys(
            terms(name)[:1], 2 * max(results.weights.values())
        )
        first = replace(results, hits=[start], weights=weights)
        self._take(
            await asyncio.to_thread(excerpts, searcher, budget, first), "search", query=query
        )
        self._take(definition, "find_symbol", name=name)
        return True
