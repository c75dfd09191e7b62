"""Sends a message down the chain that its intent calls for."""

import asyncio
from collections.abc import Mapping

from deskmate.assistant.actions.parsing import Action, ModelHelp
from deskmate.assistant.actions.registry import built_in
from deskmate.assistant.actions.route import fix_route
from deskmate.assistant.actions.route import route as run_action
from deskmate.assistant.guided.answering import answer, answer_in_parts, judgement
from deskmate.assistant.guided.changing.route import ChangeRoutes, take_back
from deskmate.assistant.guided.wording.intent import Intent
from deskmate.assistant.prompt.pasted import Message
from deskmate.assistant.prompt.turn_model import TurnModel
from deskmate.assistant.toolset.turn_context import Route, TurnContext
from deskmate.assistant.turn.outcome import Outcome
from deskmate.assistant.turn.request import Question
from deskmate_tools.search.query import identifiers
from deskmate_tools.traces import read_trace


def help_for(instruction: str) -> ModelHelp:
    intent = Intent(instruction)
    return ModelHelp(
        intent.language_hint, not intent.wants_a_demonstration, not intent.is_about_documentation
    )


def command(
    action: Action,
    question: Question,
    context: TurnContext,
    model: TurnModel,
    actions: Mapping[str, Action],
) -> Route:
    """An `/edit` that adds a definition has only that written, and not all that is around it."""
    intent = Intent.of(question.text)
    if action is built_in()["edit"] and any(each.adds_a_definition for each in intent.clauses):
        changes = ChangeRoutes(question.focus, context, model, actions, help_for)
        if question.focus and (found := changes.change(intent)):
            return found
    return run_action(action, question, context.files, context.memory, model, help_for)


def route(
    question: Question,
    context: TurnContext,
    model: TurnModel,
    actions: Mapping[str, Action],
    *,
    plans: bool = False,
) -> Route:
    intent, focus, files = Intent.of(question.text), question.focus, context.files
    changes = ChangeRoutes(focus, context, model, actions, help_for)

    def as_question() -> Route:
        has_subject = (focus and focus.lines) or intent.is_general or intent.asks_for_change
        is_one_job = intent.pasted or intent.asks_for_overview or intent.asks_for_diff
        is_one_job = is_one_job or intent.parts[0].asks_for_overview
        if files and not (has_subject or is_one_job) and len(intent.parts) > 1:
            return answer_in_parts(intent.parts, context, model)
        return answer(intent, focus, context, model)

    def as_change() -> Route:
        may_fix = intent.pasted and not intent.names_a_place
        fix = (
            files
            and may_fix
            and fix_route(actions["fix"], Message(question.text), files, model, help_for)
        )
        # Each line of a checker's list names a place, and says what is to be done there.
        request = Intent(question.text) if read_trace(intent.pasted).is_a_list else intent
        return fix or changes.change(request) or as_question()

    async def by_the_models_word() -> Outcome:
        is_change = (await judgement("_kind", intent, model)).lower().startswith("change")
        chosen = as_change if is_change else as_question
        return await (await asyncio.to_thread(chosen)).run()

    if plans:
        return answer(intent, focus, context, model, plans=True)
    if files and intent.takes_back and files.copy.changes():
        return take_back(files, model.log)
    if refined := changes.refine(intent):
        return refined
    if intent.asks_for_change:
        return as_change()
    names = list(identifiers(intent.text[:2000]))[:12]
    is_specific = intent.states_a_wish or intent.quotations or (intent.pasted and intent.text)
    if (
        files
        and intent.may_ask_for_change
        and (is_specific or any(map(files.searcher.defining, names)))
    ):
        return Route("a message that the model took for a question or a change", by_the_models_word)
    return as_question()
