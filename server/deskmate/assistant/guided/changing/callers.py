"""Carries a change of a function's name or parameters over to the places that use it."""

import asyncio
import contextlib
import itertools
import re
import time
from dataclasses import dataclass, replace

from deskmate.assistant.actions.chain import Chain
from deskmate.assistant.actions.editing import until_accepted
from deskmate.assistant.actions.registry import built_in
from deskmate.assistant.guided.wording.clauses import Clause, Verb
from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.prompt.turn_model import TurnModel
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.edits.checks import RejectedError, UnchangedError, check_syntax
from deskmate.edits.modules.project import Project
from deskmate.edits.proposal import FileChange
from deskmate.edits.refactoring.arguments import Wish, breaks_calls, rearranged
from deskmate.edits.refactoring.calls import Call, parameters_of, successor, with_arguments_from
from deskmate.edits.refactoring.references import Symbol, references, rename
from deskmate.edits.target import Target
from deskmate.errors import PromptTooLongError
from deskmate_tools.syntax import Definition, language_of


async def update_callers(
    target: Target,
    change: FileChange,
    asked: Clause | None,
    request: str,
    files: WorkingFiles,
    model: TurnModel,
) -> None:
    """Unasked, only where the calls would no longer fit."""
    old, home = target.definition, target.source.name
    if not (old and old.is_function and target.first <= old.head):
        return
    new, project = successor(old, change, re.findall(r"\w+", request)), files.project()
    symbol = await asyncio.to_thread(Symbol.of, project, home, new.name, old.owner)
    if new.name != old.name:
        await asyncio.to_thread(_rename_uses, project, symbol, old.name)
    if parameters_of(old) != parameters_of(new) and (asked or breaks_calls(old, new)):
        wish = (asked or Clause("", Verb.CALLERS)).wish_for_callers(request)
        updater = _Updater(old, new, wish, request, model, time.monotonic() + model.limits.seconds)
        for path in await asyncio.to_thread(list, project.holding([new.name], like=home)):
            await updater.update_file(project, path, symbol)
    files.take(project)


def _rename_uses(project: Project, renamed: Symbol, old_name: str) -> None:
    """Uses are found from their definition, so that gets its old name back first."""
    rename(project, replace(renamed, is_telling=False), old_name)
    rename(project, Symbol.of(project, renamed.home, old_name, renamed.owner), renamed.name)


@dataclass(frozen=True)
class _Updater:
    old: Definition
    new: Definition
    wish: Wish
    request: str
    model: TurnModel
    deadline: float

    async def update_file(self, project: Project, path: str, symbol: Symbol) -> None:
        new, log = self.new, self.model.log
        lines, uses = project.lines_of(path) or [], references(project, path, symbol)
        text, starts = "\n".join(lines), [0, *itertools.accumulate(len(s) + 1 for s in lines)]
        own = range(new.line, new.end_line + 1) if path == symbol.home else range(0)
        places = [(n, at) for n, row in uses.columns.items() for at in row if n not in own]
        for number, column in sorted(places, reverse=True):  # so that a change moves no other
            end = starts[number - 1] + column + len(new.name)
            call = await asyncio.to_thread(Call.at, path, text, end)
            if call and time.monotonic() > self.deadline:
                log.notice(f"There was no time (`max_seconds`) for the call at {path}:{number}.")
            elif call:
                text = await self._updated(call, f"{path}:{number}")
            elif number not in uses.imports:
                log.notice(f"Check {path}:{number}, which is no plain call.")
        if text.split("\n") != lines:
            project.put(path, text.split("\n"))
        if uses.unsure:
            log.notice(f"`{new.name}` may mean something else in {path}, and was kept.")

    async def _updated(self, call: Call, place: str) -> str:
        """The file's text. Only the call's arguments can change, whatever the model replies."""
        old, new, model = self.old, self.new, self.model
        if arguments := rearranged(language_of(call.file) or "", call.node, old, new, self.wish):
            with contextlib.suppress(RejectedError):
                text = replace(call, arguments=arguments).text
                await asyncio.to_thread(check_syntax, call.file, call.text, text)
                return text
        model.log.progress(f"Updating {place}", None)
        variables = {
            "selection": (shown := new.name + call.arguments),
            "instruction": self.request,
            "definitions": prompt("parameters", old=parameters_of(old), new=parameters_of(new)),
        }
        options = {
            "reply_start": f"{new.name}(",
            "drafts": True,
            "max_tokens": 2 * model.count(shown) + 60,
        }
        try:
            return await until_accepted(
                Chain(built_in()["_call"], model),
                variables,
                options,
                lambda reply: with_arguments_from(reply, call, old, new).text,
                model,
                tries=2,
            )
        except UnchangedError:
            model.log.notice(f"The call at {place} was left as it is.")
        except (RejectedError, PromptTooLongError) as error:
            model.log.notice(f"The call at {place} could not be updated: {error}")
        return call.text
