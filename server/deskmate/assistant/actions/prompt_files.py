"""Runs a prompt file of the user's or the workspace's that yields an answer."""

from deskmate.assistant.actions.chain import Chain
from deskmate.assistant.actions.parsing import Action
from deskmate.assistant.prompt.citations import citations_of
from deskmate.assistant.prompt.turn_model import TurnModel
from deskmate.assistant.toolset.turn_context import Route
from deskmate.assistant.turn.folds import spans_of
from deskmate.assistant.turn.outcome import Outcome
from deskmate.edits.target import Target
from deskmate.errors import UsageError
from deskmate_tools.spans import Observation, Span


def run_prompt_file(
    action: Action, target: Target | None, instruction: str, used: Observation, model: TurnModel
) -> Route:
    chain, variables = Chain(action, model), {"instruction": instruction}
    if target:
        variables = _variables(action, target, instruction, used, model)

    async def run() -> Outcome:
        return Outcome(await chain.answer(variables), citations_of(spans_of(model.log)))

    return Route(action.title, run, lambda: chain.first_call(variables))


def _variables(
    action: Action, target: Target, instruction: str, used: Observation, model: TurnModel
) -> dict[str, str]:
    """Only its author knows how such a prompt could be done in parts, so a long text is cut."""
    chain = Chain(action, model)
    variables = target.variables(instruction) | {"definitions": used.text, "selection": ""}
    room = chain.room(variables, examples=False) - chain.reply_tokens
    room -= chain.step_tokens * len(action.steps)
    room = room // max(action.template.count("{selection}"), 1) - 20
    room -= max(map(model.count, action.steps.values()), default=0)
    if room < 50:
        raise UsageError(f"/{action.name} leaves no room for the text. Raise `window`.")
    lines = [model.budget(room).shortened(line) for line in target.selected[:room]]
    lines = lines[: model.budget(room).fitting(lines)]
    last, source = target.first + len(lines) - 1, target.source
    if lines != target.selected[: len(lines)]:
        model.log.notice("The ends of very long lines were left out.")
    if last < target.last:
        model.log.notice(f"Lines {last + 1}-{target.last} were left out: it is too long.")
    shown = [Span.of(source.name, source.lines, target.first, last)] if target.spans else []
    model.log.observe(Observation("", (*shown, *used.spans)))
    return variables | {"selection": target.fenced(lines)}
