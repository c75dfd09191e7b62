"""Has the types of a whole change judged, and puts the verdict on its proposal."""

from collections.abc import Sequence
from dataclasses import replace

from deskmate.edits.proposal import FileChange, Proposal
from deskmate.edits.working_copy import WorkingCopy
from deskmate.languages.checking import TypeReport, check_types
from deskmate.languages.judges import Judges
from deskmate_tools.workspace import Workspace

OUTSIDE = "Types: not checked, the text is in no workspace"


def with_types_checked(proposal: Proposal, judges: Judges, workspace: Workspace) -> Proposal:
    """Types advise: a new error goes back to the model and is a warning, and refuses nothing."""
    report = judged(proposal.changes, judges, workspace)
    return replace(
        proposal,
        checks=(*proposal.checks, *report.verdicts),
        warnings=(*report.told(), *proposal.warnings),
        problems=(*proposal.problems, *report.told(lambda error: error.for_the_model)),
    )


def judged(changes: Sequence[FileChange], judges: Judges, workspace: Workspace) -> TypeReport:
    if not all(change.source.in_workspace for change in changes):
        return TypeReport(verdicts=[OUTSIDE])
    after = workspace.with_changes(WorkingCopy.of(changes).texts)
    return check_types(judges, workspace, after, changes)
