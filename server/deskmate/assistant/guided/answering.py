"""The chain for a question: gather, ask, check, cite."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from langchain_core.tools import BaseTool

from deskmate.assistant.actions.chain import Chain
from deskmate.assistant.actions.registry import built_in
from deskmate.assistant.context.citations import citations_of
from deskmate.assistant.context.dialogue import Dialogue
from deskmate.assistant.context.mcp_tools import mcp_tools
from deskmate.assistant.context.prompts import prompt
from deskmate.assistant.context.proposing_tools import proposing_tools
from deskmate.assistant.context.reading_tools import reading_tools
from deskmate.assistant.context.recalling import Recaller, Remembered
from deskmate.assistant.context.turn_context import Route, TurnContext
from deskmate.assistant.context.turn_model import TurnModel
from deskmate.assistant.guided.gathering import Gatherer
from deskmate.assistant.guided.grounding import not_found, unsupported
from deskmate.assistant.guided.judging import Finding, Verdict
from deskmate.assistant.guided.loop import run_loop
from deskmate.assistant.guided.wording.intent import Intent
from deskmate.assistant.turn.events import EventLog
from deskmate.assistant.turn.folds import answer_of, spans_of
from deskmate.assistant.turn.outcome import Outcome
from deskmate.assistant.turn.request import Focus
from deskmate.assistant.turn.result import Ending
from deskmate.edits.reply import fenced
from deskmate_memory.errors import StoreError
from deskmate_tools.errors import ToolError
from deskmate_tools.search.query import identifiers
from deskmate_tools.search.terms import query_terms
from deskmate_tools.spans import Observation

# A weak model cannot choose among more. The server runs the others where they are asked for.
_OFFERED = ("search", "read_file", "grep", "list_files", "calculate", "propose_edit")
_ROUTE = "a question, answered by the loop"


async def kind_of_message(intent: Intent, model: TurnModel) -> str:
    """Where the wording leaves it open, the model says: `change`, `project` or `general`."""
    reply = await Chain(built_in()["_kind"], model).run({"instruction": intent.text[:600]})
    return "".join(reply.text.lower().split()[:1]).strip(".:")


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
    dialogue = Dialogue(prompt("guided_system"), tools, intent.text, context, model)
    asked = prompt("plan", request=intent.text) if plans else intent.text
    asked, addressed = f"{asked}\n{intent.language_hint}".strip(), _addressed(intent, outside)
    tokens = min(model.tokens.context, dialogue.prompts.room_beside(asked) * 2 // 5)
    gatherer, remembered, choice = Gatherer(intent, model, tokens), Remembered(), "none"
    if intent.is_small_talk:
        asked = prompt("small_talk", text=asked)
    elif not gatherer.add_sum():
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
                gatherer.add_from(files.searcher, memory.recent.last, is_told=is_told)
        choice = addressed or ("auto" if gatherer.blocks or intent.may_need_a_tool else "none")
    if choice == "none" and not memory.recent.turns:
        # Such a model talks about tools that it is shown. Later in a thread they stay all the
        # same, since taking them out would cost the cached prefix.
        dialogue.prompts.tools = []
    given = "\n\n".join(filter(None, [*gatherer.blocks, remembered.text]))
    finding = gatherer.finding
    form = (
        "with_memory"
        if plans or not gatherer.blocks
        else "perhaps"
        if gatherer.is_in_doubt
        else "question"
    )
    is_absent = finding is not None and finding.verdict == Verdict.ABSENT
    if not (is_absent or gatherer.uses):
        dialogue.prompts.ask(prompt(form, context=given, question=asked))

    async def run() -> Outcome:
        if gatherer.uses:  # the model would name only one of them
            log.say(f"These places have that name:\n\n{fenced(gatherer.uses.text)}")
            return Outcome(Ending.ANSWERED, citations_of(gatherer.uses.spans))
        if finding and is_absent:  # the model would make it up
            may_be_general = gatherer.is_in_doubt and not identifiers(" ".join(finding.missing))
            if not may_be_general or await kind_of_message(intent, model) != "general":
                log.say(not_found(finding))
                return Outcome(Ending.NOT_FOUND)
            dialogue.prompts.ask(asked)
            dialogue.prompts.tools = dialogue.prompts.tools if memory.recent.turns else []
            return dialogue.outcome(await run_loop(dialogue, "none", intent.text))
        ending = await run_loop(dialogue, choice, intent.text)
        if finding:
            ending = _warn_of_inventions(finding, dialogue.prompts.text(), log) or ending
        return await asyncio.to_thread(dialogue.outcome, ending, asks_where=intent.asks_where)

    return Route(
        _ROUTE, run, lambda: None if is_absent or gatherer.uses else dialogue.next_call(choice)
    )


def answer_in_parts(parts: list[Intent], context: TurnContext, model: TurnModel) -> Route:
    """Each in a context of its own. A finding is an answer, so joining them takes no model."""
    files, last, log = context.files, context.memory.recent.last, model.log
    apart = replace(context, memory=context.memory.for_a_part())

    def is_defined(name: str) -> bool:
        return files is not None and bool(files.searcher.defining(name))

    async def run() -> Outcome:
        before, findings, outcomes = (last.question, last.answer) if last else ("", ""), [], []
        for part in parts:
            intent = await asyncio.to_thread(part.after, *before, is_defined)
            step = log.begin_step("investigate", {"question": intent.text})
            own = replace(model, log=EventLog(whole=log))
            outcomes.append(await (await asyncio.to_thread(answer, intent, None, apart, own)).run())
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


def _warn_of_inventions(finding: Finding, told: str, log: EventLog) -> Ending | None:
    """After a weak match the warning is part of the answer, since a pipe shows no notices."""
    invented = ", ".join(unsupported(answer_of(log), told)[:5])
    if invented and finding.verdict != Verdict.ENOUGH:
        log.say(
            f"\n\nThat may be made up: nothing that was read has {invented}. {not_found(finding)}"
        )
        return Ending.NOT_FOUND
    if invented:
        log.notice(f"Not in what was read, so check: {invented}.")
    return None
