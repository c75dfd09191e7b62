"""How a thread's pending proposal enters a turn, and what the turn leaves in its place."""

from dataclasses import replace

from deskmate.assistant.context.turn_context import ThreadMemory, TurnContext
from deskmate.assistant.context.working_files import WorkingFiles
from deskmate.assistant.turn.events import EventLog, Proposed, StepBegun
from deskmate.assistant.turn.folds import answer_of, spans_of
from deskmate.assistant.turn.outcome import Outcome
from deskmate.assistant.turn.proposals import describe
from deskmate.assistant.turn.result import Ending
from deskmate.edits.checks import propose
from deskmate.edits.working_copy import WorkingCopy
from deskmate_memory.errors import StoreError
from deskmate_memory.records import StoredProposal

_CUT_SHORT = "The changes so far are kept, and nothing was applied. Say “continue” to go on."


def resume_pending(context: TurnContext, said: str, log: EventLog) -> None:
    """The same request again is a retry, and starts afresh."""
    files, last, pending = context.files, context.memory.recent.last, _pending(context.memory)
    if not (files and pending and pending.changes) or (
        last and last.proposal and last.question == said
    ):
        return
    if stale := files.resume(pending.changes):
        log.notice(
            f"{', '.join(stale)} has changed, so the pending proposal's part in it is dropped."
        )
    if not files.resumed.texts:  # as after `git apply`
        with log.surviving(StoreError):
            context.memory.threads.record_outcome(pending.id, "overtaken" if stale else "applied")


def settle(context: TurnContext, outcome: Outcome, log: EventLog) -> str | None:
    """Proposes what the turn changed. Returns the id of a proposal that is pending no more."""
    files, changes, shown = context.files, list(outcome.changes), None
    is_cut_short, threads = (
        outcome.ending in (Ending.CANCELLED, Ending.FAILED),
        context.memory.threads,
    )
    if files and files.is_touched and not changes:
        changes = files.copy.changes()
        with log.surviving(StoreError):
            if files.resumed.texts and (earlier := _pending(context.memory)):
                shown, stored = (
                    earlier.builds_on or earlier.id,
                    threads.find(earlier.builds_on or earlier.id),
                )
                if stored and stored.proposal and not stored.proposal.is_pending:  # meanwhile
                    changes, shown = files.copy.since(files.resumed).changes(), None
                elif not is_cut_short:
                    threads.record_outcome(
                        shown, "replaced by a later one" if changes else "taken back"
                    )
    if changes:
        # The checks across files may take a while, and a cancel must be quick.
        proposal = files.proposal(changes) if files and not is_cut_short else propose(changes)
        proposal = replace(proposal, warnings=(*outcome.warnings, *proposal.warnings))
        words = _CUT_SHORT if is_cut_short else describe(proposal)
        log.say(description := f"\n\n{words}" if answer_of(log) else words)
        log.add(Proposed(proposal, description, builds_on=shown if is_cut_short else None))
    return None if is_cut_short else shown


def versions_of(files: WorkingFiles | None, log: EventLog) -> dict[str, str]:
    """So that a later turn can tell that what this one read or proposed has changed."""
    if files is None:
        return {}
    changes = [
        c for each in log.of(Proposed) for c in each.proposal.changes if c.source.in_workspace
    ]
    proposed, spans = WorkingCopy().with_changes(changes).texts, spans_of(log)
    workspace = files.workspace.with_changes(proposed)
    stale = {span.path for span in {*spans} - {*workspace.current(spans)}} - proposed.keys()
    paths, tools = {*proposed, *(span.path for span in spans)}, {s.tool for s in log.of(StepBegun)}
    paths |= {"."} if tools & {"list_files", "grep", "project_map"} else set()
    stale |= {"."} if "git_diff" in tools else set()  # a commit changes it and no file
    return {path: "stale" if path in stale else workspace.version(path) for path in paths | stale}


def _pending(memory: ThreadMemory) -> StoredProposal | None:
    """Only the thread's latest, since an editor shows no other."""
    made = {t.proposal.id: t.proposal for t in memory.recent.turns.values() if t.proposal}
    latest = next(reversed(made.values()), None)
    is_pending = (
        latest and latest.is_pending and made.get(latest.builds_on or "", latest).is_pending
    )
    return latest if is_pending else None
