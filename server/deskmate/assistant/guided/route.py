"""Sends a message down the chain that its intent calls for."""

import asyncio
from collections.abc import Mapping

from deskmate.assistant.actions.format import Action, ModelHelp
from deskmate.assistant.context.turn_context import Route, TurnContext
from deskmate.assistant.context.turn_model import TurnModel
from deskmate.assistant.guided.answering import answer, answer_in_parts, kind_of_message
from deskmate.assistant.guided.changing.route import ChangeRoutes, take_back
from deskmate.assistant.guided.wording.intent import Intent
from deskmate.assistant.turn.outcome import Outcome
from deskmate.assistant.turn.request import Question
from deskmate_tools.search.query import identifiers


def help_for(instruction: str) -> ModelHelp:
    intent = Intent(instruction)
    return ModelHelp(
        intent.language_hint, not intent.wants_a_demonstration, not intent.is_about_documentation
    )


def route(
    question: Question,
    context: TurnContext,
    model: TurnModel,
    actions: Mapping[str, Action],
    *,
    plans: bool = False,
) -> Route:
    intent, focus, files = Intent(question.text), question.focus, context.files
    changes = ChangeRoutes(focus, context, model, actions, help_for)

    def as_question() -> Route:
        has_subject = (focus and focus.lines) or intent.is_general or intent.asks_for_change
        if files and not has_subject and len(intent.parts) > 1:
            return answer_in_parts(intent.parts, context, model)
        return answer(intent, focus, context, model)

    def as_change() -> Route:
        return changes.change(intent) or as_question()

    async def by_the_models_word() -> Outcome:
        chosen = as_change if await kind_of_message(intent, model) == "change" else as_question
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
    if (
        files
        and intent.may_ask_for_change
        and (intent.states_a_wish or intent.quotations or any(map(files.searcher.defining, names)))
    ):
        return Route("a message that the model took for a question or a change", by_the_models_word)
    return as_question()
