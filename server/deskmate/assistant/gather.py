"""Takes the obvious first steps in code, so that the usual question costs one model call."""

import asyncio
import contextlib
from typing import Any

from deskmate.assistant import routing
from deskmate.assistant.desk import Desk
from deskmate.assistant.focus import file_named, open_focus
from deskmate.assistant.targets import definitions_named
from deskmate.assistant.turn import Focus, Step
from deskmate_memory.records import StoredStep
from deskmate_tools.calculate import calculate
from deskmate_tools.errors import ToolError
from deskmate_tools.search.excerpts import excerpts, passage
from deskmate_tools.search.searcher import Results, Searcher
from deskmate_tools.spans import Observation

_LEAST_WORTH_SEARCHING = 150  # tokens
_LINES_ABOVE_CURSOR = 15


class Gatherer:
    def __init__(self, desk: Desk, tokens: int) -> None:
        self._desk, self._left = desk, tokens
        self._blocks: list[str] = []

    async def gather(self) -> str:
        """The context for the question. Empty for a general one."""
        desk, text = self._desk, self._desk.question.text
        if expression := routing.arithmetic_in(text):
            with contextlib.suppress(ToolError):
                result = Observation(f"{expression} = {calculate(expression)}")
                self._take(result, "calculate", expression=expression)
                return result.text
        focus = desk.question.focus
        if focus and (focus.lines or routing.points_at_document(text)):
            await self._add_focus(focus)
        if desk.searcher:
            await self._add_named_files(desk.searcher)
            await self._add_mentioned_definitions(desk.searcher)
            if self._left >= _LEAST_WORTH_SEARCHING:
                await self._add_search(desk.searcher)
        return "\n\n".join(self._blocks)

    def _take(self, observation: Observation, tool: str | None = None, **arguments: Any) -> None:
        transcript = self._desk.transcript
        if tool:
            transcript.begin_step(Step(tool=tool, arguments=arguments))
            transcript.steps.append(StoredStep(tool=tool, arguments=arguments))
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

    async def _add_named_files(self, searcher: Searcher) -> None:
        workspace, text = searcher.workspace, self._desk.question.text
        named = routing.paths_in(text)
        named += [(name, None, None) for name in routing.mentions_in(text) if "." not in name[1:]]
        if routing.asks_for_overview(text):
            named = [(readme.name, 1, 40) for readme in sorted(workspace.root.glob("README*"))[:1]]
        for name, first, last in named[:3]:
            try:
                path = await asyncio.to_thread(file_named, workspace, name)
                if path is None or self._left < _LEAST_WORTH_SEARCHING:
                    continue
                lines = await asyncio.to_thread(workspace.lines, path)
            except ToolError as error:
                self._desk.transcript.notice(str(error))
                self._take(Observation(str(error)))
                continue
            budget = self._desk.budget(self._left)
            start, end = first or 1, last or (first + 20 if first else len(lines))
            shown = await asyncio.to_thread(passage, path, lines, start, end, budget)
            if shown.cut and not first:
                # Too long to show whole: the parts that match the question beat its first lines.
                query = text.replace(name, "")
                results = await asyncio.to_thread(searcher.search, query, within=path)
                if any(hit.coverage > 0.3 for hit in results.hits):
                    shown = await asyncio.to_thread(excerpts, searcher, budget, results)
            self._take(shown, "read_file", path=path)

    async def _add_mentioned_definitions(self, searcher: Searcher) -> None:
        for name in routing.mentions_in(self._desk.question.text)[:3]:
            for target in (await asyncio.to_thread(definitions_named, searcher, name))[:2]:
                source, budget = target.source, self._desk.budget(max(self._left, 50))
                shown = passage(source.name, source.lines, target.first, target.last, budget)
                self._take(
                    shown, "read_file", path=source.name, start=target.first, end=target.last
                )

    async def _add_search(self, searcher: Searcher) -> None:
        desk, query = self._desk, self._desk.question.text
        if routing.asks_for_overview(query):
            return
        last = next(reversed(desk.recent.turns.values()), None)
        follows = last if last and last.spans and routing.refers_back(query) else None
        follows_action = follows is not None and follows.question.startswith("/")
        if follows and not follows_action:
            query = f"{query} {follows.question}"
        results = await asyncio.to_thread(searcher.search, query)
        if searcher.unread or not searcher.workspace.listing.complete:
            desk.transcript.notice(
                "This workspace is large, and not all of it has been searched. "
                "`deskmate index` reads the rest; a smaller folder is quicker."
            )
        if self._blocks or follows_action:
            # With text already in hand, only the definitions that the question names add to it.
            shown = {(s.path, n) for s in desk.transcript.spans for n, _ in s.numbered()}
            hits = [h for h in results.hits if h.named and (h.path, h.chunk.head) not in shown]
            results = Results(hits, results.weights)
            if not hits:
                return
        elif not routing.is_about_workspace(query, searcher.workspace.root.name, results.hits):
            return
        elif routing.asks_where_defined(query):  # its uses would only mislead
            results = Results([h for h in results.hits if h.named] or results.hits, results.weights)
        budget = desk.budget(self._left)
        found = await asyncio.to_thread(excerpts, searcher, budget, results)
        self._take(found, "search", query=query)
