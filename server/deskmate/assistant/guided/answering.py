"""The chain for a question: gather, ask, check, cite."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from langchain_core.tools import BaseTool

from deskmate.assistant.actions.chain import Chain
from deskmate.assistant.actions.registry import built_in
from deskmate.assistant.guided.gathering import Gatherer
from deskmate.assistant.guided.grounding import warn_of_inventions
from deskmate.assistant.guided.judging import Verdict
from deskmate.assistant.guided.loop import run_loop
from deskmate.assistant.guided.wording.intent import Intent
from deskmate.assistant.prompt.citations import citations_of
from deskmate.assistant.prompt.pasted import tells_of_an_error
from deskmate.assistant.prompt.recalling import Recaller, Remembered
from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.prompt.turn_model import ModelCall, TurnModel
from deskmate.assistant.toolset.dialogue import Dialogue
from deskmate.assistant.toolset.mcp_tools import mcp_tools
from deskmate.assistant.toolset.proposing_tools import proposing_tools
from deskmate.assistant.toolset.reading_tools import reading_tools
from deskmate.assistant.toolset.turn_context import Route, TurnContext
from deskmate.assistant.turn.events import EventLog
from deskmate.assistant.turn.folds import answer_of, spans_of
from deskmate.assistant.turn.outcome import Outcome
from deskmate.assistant.turn.request import Focus
from deskmate.assistant.turn.result import Ending
from deskmate_memory.errors import StoreError
from deskmate_tools.errors import ToolError
from deskmate_tools.search.terms import query_terms
from deskmate_tools.spans import Observation

# A weak model cannot choose among more. The server runs the others where they are asked for.
_OFFERED = ("search", "read_file", "grep", "list_files", "calculate", "propose_edit")
_ROUTE = "a question, answered by the loop"


async def judgement(action: str, intent: Intent, model: TurnModel) -> str:
    """Where the wording leaves something open, the model says."""
    reply = await Chain(built_in()[action], model).run({"instruction": intent.text[:600]})
    return str(reply.text).strip().partition("\n")[0][:200]


def answer(
    intent: Intent,
    focus: Focus | None,
    context: TurnContext,
    model: TurnModel,
    *,
    plans: bool = False,
) -> Route:
    files, memory, log = context.files, context.memory, model.log
    recaller = Recaller(memory, context.workspace, model)
    outside = mcp_tools(context.mcp_tools, model)
    tools = reading_tools(files, focus, recaller, model.budget())
    tools += proposing_tools(files) if files and not (plans or memory.is_part) else []
    tools = [*(each for each in tools if each.name in _OFFERED), *outside]
    dialogue = Dialogue(prompt("guided_system"), tools, intent.message, context, model)
    asked = (
        prompt("plan", request=intent.text) if plans else intent.text or prompt("what_went_wrong")
    )
    asked, addressed = f"{asked}\n{intent.language_hint}".strip(), _addressed(intent, outside)
    room = dialogue.prompts.room_beside(f"{intent.pasted}{asked}")
    tokens = min(model.tokens.context, room * 2 // 5)
    gatherer = Gatherer(intent, model, context.early, tokens, min(3 * tokens, room * 2 // 3))
    remembered, is_simple = Remembered(), intent.is_small_talk or gatherer.add_sum()
    if not is_simple:
        with log.surviving(StoreError):
            kept_from = dialogue.prompts.kept_from(tokens + model.tokens.recalled)
            remembered = recaller.for_question(
                intent.text, kept_from, intent.sought_in_other_threads
            )
        if focus:
            gatherer.add_focus(focus, files.original.workspace if files else None)
        with log.surviving(ToolError):  # such as an index that a full disk has no room for
            if files:
                is_told = remembered.is_told or bool(addressed)
                gatherer.add_from(files.code, memory.recent.last, is_told=is_told)

    def ask() -> str:
        """Gives the choice of tools. They stay in the prompt, or its cached start would be lost."""
        form = (
            "small_talk"
            if intent.is_small_talk
            else "with_memory"
            if plans
            else _form(intent, gatherer)
        )
        lacking = gatherer.finding.missing if gatherer.finding and gatherer.blocks else []
        missing = prompt("missing", names=" or ".join(lacking[:4])) if lacking else ""
        given = "\n\n".join(
            filter(None, [*gatherer.blocks, intent.pasted, missing, remembered.text])
        )
        dialogue.prompts.ask(prompt(form, context=given, question=asked))
        # A model with no tool format of its own would call in circles, past the answer.
        is_open = gatherer.blocks and model.chat.knows_tools and not (gatherer.job or intent.pasted)
        return addressed or (
            "auto" if not is_simple and (is_open or intent.may_need_a_tool) else "none"
        )

    async def run() -> Outcome:
        if files and gatherer.needs_advice:
            advice = await judgement("_lookup", intent, model)
            with log.surviving(ToolError):
                await asyncio.to_thread(gatherer.follow_advice, files.code, advice)
        job, finding = gatherer.job, gatherer.finding
        log.say(job.opening if job else "")
        if job and not job.form:
            return Outcome(Ending.ANSWERED, citations_of(job.cited))
        ending = await run_loop(dialogue, ask(), intent.text)
        if (job or finding) and gatherer.blocks and not intent.is_general:
            warn_of_inventions(finding, dialogue.prompts.text(), log)
        if finding and finding.missing and ending == Ending.ANSWERED and not intent.is_general:
            log.notice(f"Nothing in the workspace is called {' or '.join(finding.missing[:4])}.")
            ending = ending if any(hit.named for hit in finding.results.hits) else Ending.NOT_FOUND
        outcome = await asyncio.to_thread(dialogue.outcome, ending, asks_where=intent.asks_where)
        log.say(job.closing if job else "")
        return replace(outcome, citations=citations_of(job.cited)) if job and job.cited else outcome

    def first_call() -> ModelCall | None:
        if files and gatherer.needs_advice:  # what the question's own words find may well stay
            gatherer.follow_advice(files.code, "")
        return None if gatherer.job and not gatherer.job.form else dialogue.next_call(ask())

    return Route(_ROUTE, run, first_call)


def _form(intent: Intent, gatherer: Gatherer) -> str:
    """The name of the prompt."""
    if gatherer.job:
        return gatherer.job.form
    if intent.pasted or not gatherer.blocks:
        return "debug" if tells_of_an_error(intent.pasted) else "with_memory"
    finding = gatherer.finding
    return (
        "perhaps"
        if intent.is_general or (finding and finding.verdict != Verdict.ENOUGH)
        else "question"
    )


def answer_in_parts(parts: list[Intent], context: TurnContext, model: TurnModel) -> Route:
    """Each in a context of its own. A finding is an answer, so joining them takes no model."""
    files, last, log = context.files, context.memory.recent.last, model.log

    def is_defined(name: str) -> bool:
        return files is not None and bool(files.searcher.defining(name))

    async def run() -> Outcome:
        before, findings, outcomes = (last.question, last.answer) if last else ("", ""), [], []
        for part in parts:
            intent = await asyncio.to_thread(part.after, *before, is_defined)
            step = log.begin_step("investigate", {"question": intent.text})
            own = replace(model, log=EventLog(whole=log))
            outcomes.append(
                await (
                    await asyncio.to_thread(answer, intent, None, context.for_a_part(), own)
                ).run()
            )
            findings.append(answer_of(own.log).strip())
            cited = {citation.path for citation in outcomes[-1].citations}
            spans = tuple(span for span in spans_of(own.log) if span.path in cited)
            log.end_step(step, Observation(findings[-1], spans))
            before = intent.text, findings[-1]
        log.say("\n\n".join(findings))
        endings = {o.ending for o in outcomes}
        citations = [c for o in outcomes for c in o.citations]
        ending = endings.pop() if len(endings) == 1 else Ending.ANSWERED
        readable = frozenset(span.path for span in spans_of(log))
        return Outcome(ending, list(dict.fromkeys(citations)), readable=readable)

    return Route("several questions, each answered by the loop", run)


def _addressed(intent: Intent, tools: Sequence[BaseTool]) -> str | None:
    """Of a server that the question addresses, the tool that fits it best."""
    asked = set(query_terms(intent.text))
    named = (tool for tool in tools if intent.addresses((tool.metadata or {})["server"]))
    fits = {t.name: len(asked & {*query_terms(f"{t.name} {t.description}")}) for t in named}
    return max(fits, key=fits.__getitem__, default=None)
