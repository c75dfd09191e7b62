"""Turns a request's clauses into jobs, and does on the way what takes no judgement."""

from deskmate.assistant.guided.changing.mechanical import Mechanic
from deskmate.assistant.guided.changing.places import Job, Places
from deskmate.assistant.guided.wording.clauses import Clause, Verb


def jobs_for(clauses: list[Clause], places: Places, mechanic: Mechanic) -> list[Job]:
    jobs, waiting = list[Job](), list[Clause]()
    current: Job | None = None
    for clause in clauses:
        if mechanic.take(clause, waiting):
            waiting, current = [], None
        elif clause.verb in (Verb.EXPORT, Verb.TEST, Verb.CALLERS):
            named = [each for told in waiting for each in places.subjects(told)]
            jobs.append(Job(clause, subject=next(iter(named), mechanic.subject)))
        elif clause.asks_for_code and not (current and _only_says_more(clause, places)):
            jobs.append(current := Job(clause, waiting, subject=mechanic.subject))
            waiting = []
        elif current is None:
            waiting.append(clause)
        elif not (clause.verb == Verb.KEEP and places.files_in(clause)):
            current.after.append(clause)
    return [Job(waiting[0], after=waiting[1:])] if waiting == clauses else jobs


def _only_says_more(clause: Clause, places: Places) -> bool:
    adds_a_name = clause.verb == Verb.ADD and clause.has_code
    return not (adds_a_name or places.subjects(clause) or places.files_in(clause))
