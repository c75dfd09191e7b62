"""The routes for a change, a refinement of one, and taking one back."""

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

from deskmate.assistant.actions.editing import give_up, remembered
from deskmate.assistant.actions.parsing import Action
from deskmate.assistant.actions.route import HelpFor, edit_route
from deskmate.assistant.guided.changing.callers import update_callers
from deskmate.assistant.guided.changing.mechanical import Mechanic
from deskmate.assistant.guided.changing.places import Places
from deskmate.assistant.guided.changing.plan import jobs_for
from deskmate.assistant.guided.changing.tasks import Tasks
from deskmate.assistant.guided.changing.writing import write
from deskmate.assistant.guided.wording.clauses import Verb
from deskmate.assistant.guided.wording.intent import Intent
from deskmate.assistant.prompt.focus import open_focus
from deskmate.assistant.prompt.recalling import facts_for
from deskmate.assistant.prompt.targets import find_target
from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.prompt.turn_model import TurnModel
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.assistant.toolset.turn_context import Route, TurnContext
from deskmate.assistant.turn.events import EventLog
from deskmate.assistant.turn.outcome import Outcome
from deskmate.assistant.turn.request import Focus
from deskmate.assistant.turn.result import Ending
from deskmate.edits.alignment import occurrences
from deskmate.edits.checks import RejectedError, UnchangedError
from deskmate.edits.target import Target
from deskmate.edits.working_copy import WorkingCopy
from deskmate.errors import UsageError
from deskmate_memory.records import StoredRewrite
from deskmate_tools.errors import ToolError

_ROUTE = "a request for a change, done by a fixed chain"


@dataclass(frozen=True)
class ChangeRoutes:
    focus: Focus | None
    context: TurnContext
    model: TurnModel
    actions: Mapping[str, Action]
    help_for: HelpFor

    def change(self, intent: Intent, anchor: Target | None = None) -> Route | None:
        """None if code finds no place for it."""
        files, facts, text = self.context.files, self.context.memory.facts, intent.text
        focus, model, actions, help_for = self.focus, self.model, self.actions, self.help_for
        if focus and not anchor and (focus.lines or (focus.cursor and intent.points_at_document)):
            anchor = find_target(focus, files.original.searcher if files else None, "")[0]
        # Lines that the working copy does not have can only be rewritten by themselves.
        if anchor and not (
            files
            and anchor.source.in_workspace
            and files.workspace.lines(anchor.source.name) == anchor.source.lines
        ):
            return edit_route(
                actions["edit"],
                anchor,
                intent.message,
                files,
                facts,
                model,
                help_for,
            )
        if files is None:
            return None
        places = Places(files, text, focus.name if focus else "")
        told = (
            f"{intent.pasted}\n{facts_for(facts, text, model.budget(model.tokens.facts))}".strip()
        )
        try:
            jobs = jobs_for(intent.clauses, places, Mechanic(files, places, model.log))
            edits = Tasks(files, places, model, actions, help_for(text), told).edits(jobs, anchor)
            first = next(edits, None)
        except (ToolError, RejectedError) as error:
            files.become(files.resumed)
            files.is_touched = False
            raise UsageError(f"{str(error).rstrip('.')}. Nothing was proposed.") from None
        if not (first or files.is_touched):
            return None
        callers = next((job.clause for job in jobs if job.clause.verb == Verb.CALLERS), None)

        async def run() -> Outcome:
            edit, failures, rewrites = first, dict[str, RejectedError](), list[StoredRewrite]()
            with model.log.surviving(ToolError, UsageError, RejectedError):
                while edit:
                    try:
                        made = await write(edit, places, files)
                    except RejectedError as error:
                        failures[f"{edit.target.source.name}:{edit.target.first}"] = error
                    else:
                        if edit.target.lines and edit.action.header.place == "rewrite":
                            rewrites += remembered(edit.action, made, text)
                            await update_callers(edit.target, made, callers, text, files, model)
                    edit = await asyncio.to_thread(next, edits, None)
            if not files.is_touched:
                return give_up(model.log, next(reversed(failures.values()), UnchangedError()))
            warnings = tuple(
                f"{place} was not changed, because {why}." for place, why in failures.items()
            )
            return Outcome(Ending.ANSWERED, warnings=warnings, rewrites=tuple(rewrites))

        return Route(_ROUTE, run, lambda: first.first_call() if first else None)

    def refine(self, intent: Intent) -> Route | None:
        """If the last proposal was declined, its request is made again with the refinement."""
        context, focus = self.context, self.focus
        last, files, refinement = context.memory.recent.last, context.files, intent.refinement
        if not (refinement and last and last.proposal and last.proposal.rewrites):
            return None
        earlier, source = last.proposal.rewrites[0], None
        if files:
            places = Places(files, refinement, earlier.name)
            clauses = Intent(refinement).clauses
            named = [each for clause in clauses for each in places.subjects(clause)]
            is_elsewhere = named and not any(
                f.target.lines[0] in (*earlier.old, *earlier.new) for f in named
            )
            if is_elsewhere or any(clause.adds_a_definition for clause in clauses):
                return self.change(Intent(refinement))
            with contextlib.suppress(ToolError):
                source = files.open(earlier.name)
        if source is None and focus and focus.name == earlier.name:
            source = open_focus(focus, context.workspace)
        both = prompt("refine", instruction=earlier.instruction, refinement=refinement)
        options = sorted(
            [(earlier.new, refinement), (earlier.old, both)], key=lambda each: -len(each[0])
        )
        for block, request in options:
            if source and block and (starts := occurrences(source.lines, list(block))):
                start = min(starts, key=lambda index: abs(index + 1 - earlier.line))
                anchor = Target(source, start + 1, start + len(block))
                return self.change(Intent(request), anchor)
        return None


def take_back(files: WorkingFiles, log: EventLog) -> Route:
    async def run() -> Outcome:
        files.become(WorkingCopy())
        log.say("The proposal is taken back, and nothing was changed.")
        return Outcome(Ending.NO_CHANGE)

    return Route("taking back a proposal", run)
