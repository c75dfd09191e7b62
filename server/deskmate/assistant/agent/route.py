"""Sets the agent up for a request: its tools, and its first message."""

import asyncio
from dataclasses import replace

from langchain_core.tools import BaseTool, tool

from deskmate.assistant.agent.loop import run_loop
from deskmate.assistant.agent.opening import opening
from deskmate.assistant.prompt.grounding import warn_of_quotes
from deskmate.assistant.prompt.recalling import Recaller
from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.prompt.turn_model import TurnModel
from deskmate.assistant.toolset.checks import testing_tools
from deskmate.assistant.toolset.dialogue import Dialogue
from deskmate.assistant.toolset.mcp_tools import mcp_tools
from deskmate.assistant.toolset.proposing_tools import proposing_tools
from deskmate.assistant.toolset.reading_tools import reading_tools
from deskmate.assistant.toolset.turn_context import Route, TurnContext
from deskmate.assistant.turn.events import EventLog
from deskmate.assistant.turn.folds import answer_of, spans_of
from deskmate.assistant.turn.outcome import Outcome
from deskmate.assistant.turn.request import Question
from deskmate_memory.errors import StoreError
from deskmate_tools.spans import Observation


def route(
    question: Question, context: TurnContext, model: TurnModel, *, plans: bool = False
) -> Route:
    files, is_part = context.files, context.memory.is_part
    proposes_in = None if plans or is_part else files
    recaller = Recaller(context.memory, context.workspace, model)
    tools = reading_tools(files, question.focus, recaller, model.budget())
    tools += [_investigate(context, model)] if files and not is_part else []
    tools += proposing_tools(proposes_in) if proposes_in else []
    tools += testing_tools(files) if files else []
    tools += mcp_tools(context.mcp_tools, model)
    asked = prompt("plan", request=question.text) if plans else question.text
    dialogue = Dialogue(prompt("agent_system"), tools, asked, context, model)

    room, recalled = dialogue.prompts.room_beside(asked) // 2, ""
    with model.log.surviving(StoreError):
        kept_from = dialogue.prompts.kept_from(min(room, model.tokens.context))
        recalled = recaller.for_question(question.text, kept_from).text
    given = "\n\n".join(filter(None, [opening(question, context, model, room), recalled]))
    dialogue.prompts.ask(prompt("agent_request", context=given, question=asked) if given else asked)

    async def run() -> Outcome:
        ending = await run_loop(dialogue, proposes_in)
        if files and not files.is_touched:
            warn_of_quotes(dialogue.prompts.text(), model.log)
        return await asyncio.to_thread(dialogue.outcome, ending)

    return Route("a plan, by the loop" if plans else "the loop", run, dialogue.next_call)


def _investigate(context: TurnContext, model: TurnModel) -> BaseTool:
    @tool
    async def investigate(question: str) -> Observation:
        """Have a question about the code answered apart. Only the finding takes up your room."""
        own = replace(model, log=EventLog(whole=model.log))
        apart = context.for_a_part()
        cited = (
            await (await asyncio.to_thread(route, Question(question), apart, own)).run()
        ).citations
        sources = [f"Source: {each.path}:{each.line}-{each.end_line}" for each in cited]
        spans = [span for span in spans_of(own.log) if span.path in {each.path for each in cited}]
        return Observation("\n".join([answer_of(own.log).strip(), *sources]), tuple(spans))

    return investigate
