"""`/commit`: a message for the staged changes, and nothing else, so that git can take it."""

from deskmate.assistant.actions.chain import Chain
from deskmate.assistant.actions.format import Action
from deskmate.assistant.context.turn_context import Route
from deskmate.assistant.context.turn_model import TurnModel, ending_of
from deskmate.assistant.turn.events import Consulted, Prompted
from deskmate.assistant.turn.outcome import Outcome
from deskmate.edits.reply import message_in
from deskmate.errors import UsageError
from deskmate_tools.git import condensed, staged_diffs
from deskmate_tools.workspace import Workspace


def draft_commit(
    action: Action, instruction: str, workspace: Workspace | None, model: TurnModel
) -> Route:
    if workspace is None:
        raise UsageError("No folder is open, so there is no repository.")
    (diffs, hidden), log = staged_diffs(workspace), model.log
    if hidden:
        log.notice(f"Staged files left out as secret, ignored or too many: {hidden}.")
    if not diffs:
        raise UsageError("Nothing is staged. Run `git add` first.")
    chain = Chain(action, model)
    room = chain.room({"instruction": instruction}) - chain.reply_tokens
    shown, is_cut = condensed(diffs, model.budget(min(room, 3 * model.tokens.context)))
    if is_cut:
        log.notice("The diff is long, so only the start of each file's was read.")
    log.add(Consulted(tuple(diffs)))
    variables = {"selection": shown, "instruction": instruction}

    async def run() -> Outcome:
        known = await chain.after_steps(variables)
        log.add(Prompted(chain.request(known).text))
        reply = await chain.run(known, lambda _: log.progress("Writing", None))
        ending = ending_of(reply, log)
        log.say(message_in(reply.text))
        return Outcome(ending)

    return Route(action.title, run, lambda: chain.first_call(variables))
