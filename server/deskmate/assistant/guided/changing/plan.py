"""Turns a request's clauses into jobs: one for each thing that the model has to write."""

from dataclasses import dataclass, field

from deskmate.assistant.guided.changing.mechanical import Mechanic
from deskmate.assistant.guided.changing.places import Found, Places
from deskmate.assistant.guided.wording.clauses import Clause, Verb

_ASKS_FOR_CODE = (
    Verb.ADD,
    Verb.CHANGE,
    Verb.DOCUMENT,
    Verb.ANNOTATE,
    Verb.RENAME,
    Verb.MOVE,
    Verb.DELETE,
)


@dataclass
class Job:
    clause: Clause
    """The one that asks for it."""
    before: list[Clause] = field(default_factory=list)
    after: list[Clause] = field(default_factory=list)
    """Those that lead up to it, and those that say more of it."""
    subject: Found | None = None
    """What it is about, if none of them names anything."""

    def text(self, new_name: str = "") -> str:
        own = self.clause.about(new_name) if new_name else self.clause.text
        parts = [*(c.text for c in self.before), own, *(c.text for c in self.after)]
        return " ".join(
            part if part[-1] in ".?!;" or part is parts[-1] else f"{part}." for part in parts
        )


def jobs_for(clauses: list[Clause], places: Places, mechanic: Mechanic) -> list[Job]:
    """What takes no judgement is done on the way."""
    jobs, waiting, is_open = list[Job](), list[Clause](), False
    for clause in clauses:
        earlier = [each for told in waiting for each in places.subjects(told)]
        if mechanic.take(clause, earlier):
            waiting, is_open = [], False
        elif clause.verb in (Verb.EXPORT, Verb.TEST, Verb.CALLERS):
            jobs.append(Job(clause, subject=mechanic.subject))
        elif clause.verb in _ASKS_FOR_CODE and not (is_open and _only_says_more(clause, places)):
            jobs.append(Job(clause, waiting, subject=mechanic.subject))
            waiting, is_open = [], True
        elif not is_open:
            waiting.append(clause)
        elif not (clause.verb == Verb.KEEP and places.files_in(clause)):
            next(job for job in reversed(jobs) if job.clause.verb in _ASKS_FOR_CODE).after.append(
                clause
            )
    if waiting == clauses:
        jobs.append(Job(waiting[0], after=waiting[1:]))
    return jobs


def _only_says_more(clause: Clause, places: Places) -> bool:
    adds_a_name = clause.verb == Verb.ADD and any(name.is_code for name in clause.names)
    return not (adds_a_name or places.subjects(clause) or places.files_in(clause))
