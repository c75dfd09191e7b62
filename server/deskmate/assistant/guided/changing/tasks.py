"""Works out each narrow edit of a request, from the working copy as the one before has left it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from deskmate.assistant.actions.editing import Edit, placement_for
from deskmate.assistant.actions.parsing import Action, ModelHelp
from deskmate.assistant.actions.registry import built_in
from deskmate.assistant.guided.changing.adding import addition_in
from deskmate.assistant.guided.changing.exporting import export, indexes_above, list_like_siblings
from deskmate.assistant.guided.changing.mechanical import as_a_step
from deskmate.assistant.guided.changing.places import Found, Job, Places
from deskmate.assistant.guided.changing.scanning import outdated_tests, use_of
from deskmate.assistant.guided.wording.clauses import Verb
from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.prompt.turn_model import TurnModel
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.edits.alignment import shift
from deskmate.edits.layout import dedented
from deskmate.edits.members import abridged, likeness
from deskmate.edits.placements.addition import Addition
from deskmate.edits.target import Target
from deskmate.languages.servers import UnavailableError
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.spans import Observation
from deskmate_tools.syntax import family_of

_MOST_PLACES = 5
_NARROWER = {Verb.DOCUMENT: "docstring", Verb.ANNOTATE: "annotate"}


@dataclass
class Tasks:
    files: WorkingFiles
    places: Places
    model: TurnModel
    actions: Mapping[str, Action]
    mends: ModelHelp
    facts: str

    def __post_init__(self) -> None:
        self._new: Addition | None = None
        self._done: list[Found] = []
        """The definitions that were written or rewritten, as they were before."""

    def edits(self, jobs: Sequence[Job], anchor: Target | None) -> Iterator[Edit]:
        """`anchor` is what the user points at."""
        coded = [
            job for job in jobs if job.clause.verb not in (Verb.EXPORT, Verb.TEST, Verb.CALLERS)
        ]
        users = [each.path for job in coded[1:] for each in self.places.subjects(job.clause)]
        for job in coded:
            yield from self._coding(job, users, anchor if job is coded[0] else None)
        for job in jobs:
            if job.clause.verb == Verb.EXPORT:
                yield from self._exporting(job)
            elif job.clause.verb == Verb.TEST and (self.files.is_touched or not coded):
                yield from self._testing(job, " ".join(each.text() for each in coded), anchor)

    def _coding(self, job: Job, users: list[str], anchor: Target | None) -> Iterator[Edit]:
        places, clause = self.places, job.clause
        users = [*users, anchor.source.name] if anchor else users
        addition = addition_in(clause, job.text(), places, self.files, users, anchor)
        if anchor and not (addition and clause.adds_a_definition):
            targets = [anchor]
        elif addition:
            users_named = [
                each for each in places.subjects(clause) if each.member.kind == "function"
            ]
            targets = [each.target for each in users_named if each.member.name != addition.name]
            yield from self._adding(addition, job)
        elif clause.verb == Verb.ADD and (new := places.new_file_in(clause)):
            yield self._edit(built_in()["_create"], Target(new, 1, 0), job.text())
            self._done += [each for each in places.members_of(new.name) if not each.member.owner]
            return
        elif clause.verb == Verb.RENAME and (name := self._unknown_to_servers(job)):
            targets = places.spelling(name, job.text())
        else:
            targets = places.targets(job, is_whole=clause.verb in _NARROWER)
        for target in targets[_MOST_PLACES:]:
            self.model.log.notice(f"{target.source.name}:{target.first} was left. Ask for it next.")
        action = self.actions[_NARROWER.get(clause.verb, "edit")]
        for target in targets[:_MOST_PLACES]:
            known = self._known(places.examples(clause), target)
            yield self._edit(action, self._moved_along(target), job.text(self._name()), known)
            self._done += places.around(target)[-1:]

    def _unknown_to_servers(self, job: Job) -> str | None:
        """The name that is to change, if only its spelling can lead to its uses."""
        for found in filter(None, map(self.places.named, job.clause.objects or ())):
            try:
                with self.files.code.client(found.path):
                    return None
            except UnavailableError as error:
                self.model.log.notice(f"Uses were found by their spelling, since {error}.")
                return found.member.name
        return None

    def _adding(self, addition: Addition, job: Job) -> Iterator[Edit]:
        """Then it is exported and registered wherever its siblings are."""
        examples = [f for f in self.places.examples(job.clause) if f.member.name != addition.like]
        text, known = f"{job.text()}\n{self.facts}".strip(), self._known(examples, addition.target)
        yield Edit(
            built_in()["_add"],
            addition.target,
            addition.placement(),
            text,
            self.model,
            self.files.code,
            known,
        )
        home, names = addition.home.name, [each.name for each in addition.siblings]
        made = [
            each for each in self.places.members_of(home) if each.member.title == addition.title
        ]
        if made:
            self._new, self._done = addition, [*self._done, *made]
        for stub in self.places.stubs_of(addition.owner) if made and addition.owner else ():
            if stub.name != home:
                yield self._beside(replace(addition, home=stub, pattern=stub), "declare")
        if not made or addition.owner or not names or addition.name.startswith("_"):
            return
        with as_a_step(self.files, self.model.log, "export", name=addition.name):
            tables = list_like_siblings(self.files, addition.name, home, names)
        for target in [Target(self.files.open(path), a, b) for path, a, b in tables[:_MOST_PLACES]]:
            asked = prompt("entry", name=addition.name, like=names[-1])
            yield self._edit(self.actions["edit"], self._moved_along(target), asked)

    def _beside(self, addition: Addition, wording: str, request: str = "") -> Edit:
        """What stands for a new method in another file."""
        asked = prompt(wording, name=addition.name, request=request)
        known = self._known([], addition.target)
        return Edit(
            built_in()["_add"],
            addition.target,
            addition.placement(),
            asked,
            self.model,
            self.files.code,
            known,
        )

    def _exporting(self, job: Job) -> Iterator[Edit]:
        paths = self.places.files_in(job.clause)
        if (new := self._new) and new.owner and paths:  # a method has no export of its own
            peers = [f.member for f in self.places.members_of(paths[0]) if not f.member.owner]
            name = new.name
            like = max(peers, key=lambda each: likeness(name, each.name), default=None)
            home = self.files.open(paths[0])
            new = replace(new, kind=like.kind if like else "function", owner="", like="")
            yield self._beside(replace(new, home=home, pattern=home), "wrap", job.clause.text)
            return
        subjects = self.places.subjects(job.clause) or self._done[:1] or filter(None, [job.subject])
        for found in (each for each in subjects if not each.member.owner):
            named = [
                p for p in self.places.files_in(job.clause) if family_of(p) == family_of(found.path)
            ]
            above = indexes_above(self.files.workspace.listing.paths, found.path)
            for index in named or above[:1] or [found.path]:
                with as_a_step(self.files, self.model.log, "export", name=found.member.name):
                    export(self.files, index, found.member.name, found.path)

    def _testing(self, job: Job, request: str, anchor: Target | None) -> Iterator[Edit]:
        places = self.places
        named = [each for each in places.subjects(job.clause) if kind_of(each.path) != Kind.TEST]
        subjects = [*named, *reversed(self._now(self._done)), *filter(None, [job.subject])]
        files = [p for p in places.files_in(job.clause, may_be_new=True) if kind_of(p) == Kind.TEST]
        if job.clause.is_an_update:
            names = [each.member.name for each in subjects]
            tests = outdated_tests(self.files, names, files, request) if request else []
            for target in tests:
                asked = prompt("update_test", request=request)
                yield self._edit(self.actions["edit"], self._moved_along(target), asked)
        elif subject := next((f.target for f in subjects if f.member.kind != "constant"), anchor):
            asked = prompt("one_test", request=request) if request else job.text()
            yield self._edit(self.actions["tests"], subject, asked, file=next(iter(files), None))
        else:
            self.model.log.notice("No test was written, since no function or class is named.")

    def _edit(
        self,
        action: Action,
        target: Target,
        text: str,
        known: Observation | None = None,
        file: str | None = None,
    ) -> Edit:
        placement = placement_for(action, target, self.files.workspace, self.mends, file)
        text = f"{text}\n{self.facts}".strip()
        return Edit(
            action, target, placement, text, self.model, self.files.code, known or Observation("")
        )

    def _known(self, examples: Sequence[Found], target: Target) -> Observation:
        """What the model is to use: what the user names, and what was just written."""
        others = [
            each
            for each in [*self._now(self._done)[-1:], *examples]
            if each not in self.places.around(target)
        ]
        blocks = [
            f.target.fenced(abridged(dedented(f.target.lines)))
            for f in list(dict.fromkeys(others))[:3]
        ]
        text = prompt("defined", code="\n".join(blocks)) if blocks else ""
        if self._new and self._new.siblings and self._new.kind != "function":
            names = [each.name for each in self._new.siblings]
            use = use_of(self.files, names)
            text += f"\n{prompt('used_so', line=use)}" if use else ""
        return Observation(text)

    def _name(self) -> str:
        return self._new.name if self._new else ""

    def _now(self, found: Sequence[Found]) -> list[Found]:
        return [
            n
            for f in found
            for n in self.places.members_of(f.path)
            if n.member.title == f.member.title
        ]

    def _moved_along(self, target: Target) -> Target:
        source = self.files.open(target.source.name)
        by = shift(target.source.lines, source.lines, target.first - 1, target.last) or 0
        return replace(target, source=source, first=target.first + by, last=target.last + by)
