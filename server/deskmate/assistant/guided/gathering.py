"""Takes the obvious first steps in code, so that the usual question costs one model call."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from deskmate.assistant.guided import jobs
from deskmate.assistant.guided.following import follow
from deskmate.assistant.guided.jobs import EverydayJob
from deskmate.assistant.guided.judging import Finding, Verdict, look_for
from deskmate.assistant.guided.wording.intent import Intent
from deskmate.assistant.prompt.early import EarlyExcerpts
from deskmate.assistant.prompt.focus import show_focus
from deskmate.assistant.prompt.mentions import Place, named_in
from deskmate.assistant.prompt.turn_model import TurnModel
from deskmate.assistant.toolset.reading_tools import problems
from deskmate.assistant.turn.folds import spans_of
from deskmate.assistant.turn.request import Focus
from deskmate.languages.codebase import Codebase
from deskmate_memory.records import StoredTurn
from deskmate_tools.calculate import calculate
from deskmate_tools.errors import ToolError
from deskmate_tools.search.excerpts import excerpts, passage
from deskmate_tools.search.searcher import Results, Searcher
from deskmate_tools.search.terms import query_terms, terms
from deskmate_tools.spans import Budget, Observation, Span
from deskmate_tools.symbols import outline
from deskmate_tools.syntax import enclosing
from deskmate_tools.workspace import Workspace

_LEAST_WORTH_SEARCHING, _LEAST_WORTH_SHOWING = 150, 50  # tokens
_LEAST_COVERAGE_OF_A_LOG = 0.3


class Gatherer:
    def __init__(
        self, intent: Intent, model: TurnModel, early: EarlyExcerpts, tokens: int, most: int
    ) -> None:
        """`tokens` is for a search. A job that is worth waiting for may take the `most`."""
        self._intent, self._model, self._early = intent, model, early
        self._left, self._spare = tokens, most - tokens
        self._step_began = time.monotonic()
        self.blocks: list[str] = []
        self.job: EverydayJob | None = None
        self.finding: Finding | None = None
        """Where the answer has to come from a search alone."""
        self.needs_advice = False
        """The question's own words lead nowhere, so `follow_advice` is yet to be called."""

    def add_sum(self) -> bool:
        if expression := self._intent.arithmetic:
            with contextlib.suppress(ToolError):
                result = Observation(f"{expression} = {calculate(expression)}")
                self._take(result, "calculate", expression=expression)
        return bool(self.blocks)

    def add_focus(self, focus: Focus, workspace: Workspace | None) -> None:
        intent = self._intent
        if intent.pasted and not focus.lines:  # "this" is what was pasted
            return
        if focus.diagnostics and not focus.lines and intent.asks_for_problems:
            self._run("diagnostics", lambda: problems(focus, workspace, self._model.budget()))
        elif focus.lines or (intent.points_at_document and not intent.asks_for_diff):
            # What the user selected is worth waiting for.
            budget = self._model.budget(self._left * (2 if focus.lines else 1))
            with self._model.log.surviving(ToolError):
                self._take(show_focus(focus, workspace, budget, below=budget.tokens))

    def add_from(self, code: Codebase, last: StoredTurn | None, *, is_told: bool) -> None:
        """`is_told`: the user has spoken of the matter, so a weak match would only mislead."""
        searcher = code.searcher
        query = _following_on(self._intent, searcher, last) if last and last.spans else self._intent
        self._add_named(searcher)
        if job := jobs.job_for(query, code, self._for_a_job, self._model.log, self.blocks):
            self._take_job(job)
        elif query.pasted:
            self._add_source_of_log(searcher, query)
        if not query.pasted and self._left >= _LEAST_WORTH_SEARCHING and not (job and job.is_all):
            self._add_search(searcher, query, last, is_told)

    def follow_advice(self, code: Codebase, advice: str) -> None:
        """It is the model's: a word for a job, or words to search for."""
        finding, word = self.finding, "".join(advice.lower().split()[:1]).strip(".:")
        assert finding is not None
        searcher = code.searcher
        if word == "changes":
            with contextlib.suppress(ToolError):  # it is no repository
                return self._take_job(jobs.review(code, self._for_a_job, self._model.log))
        if word == "overview":
            return self._take_job(jobs.overview(searcher, self._for_a_job))
        if word != "general":
            again = look_for(searcher, f"{advice} {finding.queries[-1]}".strip())
            finding = replace(finding, queries=again.queries[-1:], results=again.results)
        self.finding = None if word == "general" else finding
        if finding.results.hits:
            self._take_results(searcher, finding, finding.results)
        elif word != "general":
            self._take(jobs.overview(searcher, self._model.budget(self._left)).shown, "project_map")
        return None

    @property
    def _for_a_job(self) -> Budget:
        return self._model.budget(max(self._left + self._spare, _LEAST_WORTH_SEARCHING))

    def _take_job(self, job: EverydayJob) -> None:
        self.job, self.finding = job, None
        self._take(job.shown, job.tool, **job.arguments)
        self._left = max(self._left, 0 if job.is_all else _LEAST_WORTH_SEARCHING + 50)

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

    def _add_source_of_log(self, searcher: Searcher, query: Intent) -> None:
        """The code that wrote its errors, if that is in the workspace."""
        results = searcher.search(query.gist)
        hits = [h for h in results.hits[:2] if h.named or h.coverage >= _LEAST_COVERAGE_OF_A_LOG]
        if hits and self._left >= _LEAST_WORTH_SEARCHING:
            budget = self._model.budget(self._left * 2 // 3)
            found = excerpts(searcher, budget, replace(results, hits=hits))
            self._take(found, "search", query=query.gist[:500])

    def _add_search(
        self, searcher: Searcher, query: Intent, last: StoredTurn | None, is_told: bool
    ) -> None:
        intent, log, finding = self._intent, self._model.log, look_for(searcher, query.text)
        results, verdict = finding.results, finding.verdict
        if notice := searcher.shortfall:
            log.notice(notice)
        follows_on = last is not None and bool(last.spans) and intent.refers_back
        if (is_told or intent.is_statement) and verdict != Verdict.ENOUGH:
            return
        if self.blocks or (last and follows_on and last.question.startswith("/")):
            # With text already in hand, only the definitions that the question names add to it.
            shown = {(s.path, n) for s in spans_of(log) for n, _ in s.numbered() if "\n" in s.text}
            leads_to = self.job.leads_to if self.job else ()
            hits = [h for h in results.hits[:5] if h.named or (h.path, h.chunk.head) in leads_to]
            if hits := [h for h in hits if (h.path, h.chunk.head) not in shown]:
                self._take_results(searcher, finding, replace(results, hits=hits))
            return
        self.finding = None if follows_on or intent.asks_for_change else finding
        is_vague = verdict == Verdict.NO_LEAD or (verdict != Verdict.ENOUGH and query.speaks_of_all)
        has_words = len(query_terms(query.text)) > 1 and not query.is_general
        self.needs_advice = bool(self.finding and is_vague and has_words and not searcher.unread)
        if query.asks_where_defined:  # its uses would only mislead
            results = replace(results, hits=[h for h in results.hits if h.named] or results.hits)
        if query.points_elsewhere and self._add_followed(searcher, query.text, results):
            self.needs_advice = False
        elif not self.needs_advice and any(h.coverage or h.similarity for h in results.hits):
            self._take_results(searcher, finding, results)

    def _take_results(self, searcher: Searcher, finding: Finding, results: Results) -> None:
        for earlier in finding.queries[:-1]:
            nothing = Observation("Nothing was found.")
            self._model.log.step("search", nothing, self._step_began, query=earlier)
        found = self._early.excerpts(searcher, self._model.budget(self._left), results)
        self._take(found, "search", query=finding.queries[-1])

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
