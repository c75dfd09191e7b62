"""Takes the obvious first steps in code, so that the usual question costs one model call."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from deskmate.assistant.context.focus import show_focus
from deskmate.assistant.context.mentions import Place, named_in
from deskmate.assistant.context.reading_tools import problems
from deskmate.assistant.context.turn_model import TurnModel
from deskmate.assistant.guided.following import follow
from deskmate.assistant.guided.judging import Finding, Verdict, look_for, project_name
from deskmate.assistant.guided.wording.intent import Intent
from deskmate.assistant.turn.folds import spans_of
from deskmate.assistant.turn.request import Focus
from deskmate_memory.records import StoredTurn
from deskmate_tools.calculate import calculate
from deskmate_tools.errors import ToolError
from deskmate_tools.git import git_diff
from deskmate_tools.project_map import project_map
from deskmate_tools.search.excerpts import excerpts, passage
from deskmate_tools.search.searcher import Results, Searcher
from deskmate_tools.search.terms import query_terms, terms
from deskmate_tools.spans import Budget, Observation, Span
from deskmate_tools.symbols import find_symbol, outline
from deskmate_tools.syntax import enclosing
from deskmate_tools.workspace import Workspace

_LEAST_WORTH_SEARCHING, _LEAST_WORTH_SHOWING = 150, 50  # tokens
_ENOUGH_COVERAGE, _CLOSE = 0.4, 0.45


class Gatherer:
    def __init__(self, intent: Intent, model: TurnModel, tokens: int) -> None:
        self._intent, self._model, self._left = intent, model, tokens
        self._step_began = time.monotonic()
        self.blocks: list[str] = []
        self.finding: Finding | None = None
        """Where the answer has to come from a search alone."""
        self.uses: Observation | None = None
        """Where a name's uses are all that is asked for."""
        self.is_in_doubt = False
        """Nothing shows that the question is about the workspace."""

    def add_sum(self) -> bool:
        if expression := self._intent.arithmetic:
            with contextlib.suppress(ToolError):
                result = Observation(f"{expression} = {calculate(expression)}")
                self._take(result, "calculate", expression=expression)
        return bool(self.blocks)

    def add_focus(self, focus: Focus, workspace: Workspace | None) -> None:
        if focus.diagnostics and not focus.lines and self._intent.asks_for_problems:
            self._run("diagnostics", lambda: problems(focus, workspace, self._model.budget()))
        elif focus.lines or self._intent.points_at_document:
            # What the user selected is worth waiting for.
            budget = self._model.budget(self._left * (2 if focus.lines else 1))
            with self._model.log.surviving(ToolError):
                self._take(show_focus(focus, workspace, budget, below=budget.tokens))

    def add_from(self, searcher: Searcher, last: StoredTurn | None, *, is_told: bool) -> None:
        """`is_told`: the user has spoken of the matter, so a weak match would only mislead."""
        query = _following_on(self._intent, searcher, last) if last and last.spans else self._intent
        self._add_named(searcher)
        if not self._add_asked_for(searcher, query) and self._left >= _LEAST_WORTH_SEARCHING:
            self._add_search(searcher, query, last, is_told)

    def _add_asked_for(self, searcher: Searcher, query: Intent) -> bool:
        """Runs the tool that the question all but names."""
        budget, name = self._model.budget(max(self._left, _LEAST_WORTH_SEARCHING)), query.uses_of
        if query.asks_for_overview:
            self._run("project_map", lambda: project_map(searcher, budget))
        elif query.asks_for_diff:
            self._run("git_diff", lambda: git_diff(searcher.workspace, budget, None))
            return not any(hit.named for hit in searcher.search(query.text).hits)
        elif name and searcher.defining(name.rpartition(".")[2]):
            found = self._run("find_symbol", lambda: find_symbol(searcher, budget, name), name=name)
            self.uses = found if found.spans and query.asks_only_for_uses else None
        else:
            return False
        return True

    def _run(self, tool: str, work: Callable[[], Observation], **arguments: Any) -> Observation:
        try:
            observation = work()
        except ToolError as error:
            observation = Observation(str(error), cut=str(error))
        self._take(observation, tool, **arguments)
        return observation

    def _take(self, observation: Observation, tool: str | None = None, **arguments: Any) -> None:
        if tool:
            self._model.log.step(tool, observation, self._step_began, **arguments)
        else:
            self._model.log.observe(observation)
        self._step_began = time.monotonic()
        self.blocks.append(observation.text)
        self._left -= self._model.count(observation.text)

    def _add_named(self, searcher: Searcher) -> None:
        named = named_in(searcher, self._intent.text)
        for fault in named.faults:
            self._take(Observation(fault, cut=fault))
        for index, place in enumerate(named.places):
            if self._left < _LEAST_WORTH_SHOWING:
                self._model.log.notice(f"There was no room for {place.path} in the prompt.")
                continue
            share = max(self._left // (len(named.places) - index), _LEAST_WORTH_SHOWING)
            tool, shown = _show(searcher, place, self._intent, self._model.budget(share))
            lines = {} if place.is_whole else {"start": place.first, "end": place.last}
            self._take(shown, tool, path=place.path, **lines)

    def _add_search(
        self, searcher: Searcher, query: Intent, last: StoredTurn | None, is_told: bool
    ) -> None:
        intent, log, finding = self._intent, self._model.log, look_for(searcher, query.text)
        results = finding.results
        if notice := searcher.shortfall:
            log.notice(notice)
            if finding.verdict == Verdict.ABSENT:  # it may be in a file that has not been read
                finding = replace(finding, verdict=Verdict.DOUBTFUL)
            finding = replace(finding, missing=[])
        follows_on = last is not None and bool(last.spans) and intent.refers_back
        stands_alone = intent.is_question and not (self.blocks or follows_on)
        if (is_told or intent.is_statement) and finding.verdict != Verdict.ENOUGH:
            return
        if self.blocks or (last and follows_on and last.question.startswith("/")):
            # With text already in hand, only the definitions that the question names add to it.
            shown = {(s.path, n) for s in spans_of(log) for n, _ in s.numbered()}
            hits = [h for h in results.hits if h.named and (h.path, h.chunk.head) not in shown]
            if not (results := replace(results, hits=hits)).hits:
                return
        elif not _is_about_workspace(query, searcher, results):
            if finding.verdict == Verdict.ABSENT and finding.has_a_lead:
                finding = replace(finding, verdict=Verdict.DOUBTFUL)
            is_too_little = not stands_alone or len(query_terms(query.text)) < 2
            if query.is_general or (finding.verdict == Verdict.ABSENT and is_too_little):
                return
            self.is_in_doubt = True
        elif query.asks_where_defined:  # its uses would only mislead
            results = replace(results, hits=[h for h in results.hits if h.named] or results.hits)
        if stands_alone and finding.verdict == Verdict.ABSENT:
            results = replace(results, hits=[])
        for earlier in finding.queries[:-1]:
            log.step("search", Observation("Nothing was found."), self._step_began, query=earlier)
        if not (query.points_elsewhere and self._add_followed(searcher, query.text, results)):
            found = excerpts(searcher, self._model.budget(self._left), results)
            self._take(found, "search", query=finding.queries[-1])
        self.finding = finding if stands_alone else None

    def _add_followed(self, searcher: Searcher, query: str, results: Results) -> bool:
        """The definition that the question names, then the one that it leads to."""
        start = next((hit for hit in results.hits if hit.named), None)
        if start is None:
            return False
        budget, lines = self._model.budget(self._left // 2), searcher.workspace.lines(start.path)
        whole = Span.of(start.path, lines, start.chunk.line, start.chunk.end_line)
        if (second := follow(searcher, query, whole, results.weights, budget)) is None:
            return False
        name, definition = second
        stress = dict.fromkeys(terms(name)[:1], 2 * max(results.weights.values()))
        first = replace(results, hits=[start], weights=results.weights | stress)
        self._take(excerpts(searcher, budget, first), "search", query=query)
        self._take(definition, "find_symbol", name=name)
        return True


def _is_about_workspace(query: Intent, searcher: Searcher, results: Results) -> bool:
    """By its wording where that settles it, else by whether the workspace holds its words."""
    own_name = set(query_terms(project_name(searcher))[:1])
    if query.speaks_of_workspace or any(hit.named for hit in results.hits):
        return True
    is_close = any(h.coverage >= _ENOUGH_COVERAGE or h.similarity >= _CLOSE for h in results.hits)
    return bool(own_name & {*query_terms(query.text)}) or (is_close and not query.is_general)


def _following_on(intent: Intent, searcher: Searcher, last: StoredTurn) -> Intent:
    """Where the last turn named no definition, "who calls it?" means the one that it cited."""
    cited = ""
    if last.citations and intent.uses_of:
        path, first, end = last.citations[0]
        with contextlib.suppress(ToolError):
            definition = enclosing(path, searcher.workspace.lines(path), first, end)
            cited = f" `{definition.name}`" if definition else ""
    return intent.after(
        last.question, last.answer[:900] + cited, lambda n: bool(searcher.defining(n))
    )


def _show(
    searcher: Searcher, place: Place, intent: Intent, budget: Budget
) -> tuple[str, Observation]:
    """As much of it as fits, and the tool that shows the like."""
    shown = passage(place.path, place.lines, place.first, place.last, budget)
    if place.is_outside or not (shown.cut and place.is_whole):
        return "read_file", shown
    if intent.asks_for_outline and (heads := outline(searcher.workspace, budget, place.path)).spans:
        return "outline", heads
    results = searcher.search(intent.text.replace(place.spelt, ""), within=place.path)
    if any(hit.coverage > 0.3 for hit in results.hits):  # those parts beat its first lines
        cut = f"Only the parts of {place.path} that match the question were read."
        shown = replace(excerpts(searcher, budget, results), cut=cut)
    return "read_file", shown
