"""Does the jobs of a request, one narrow edit at a time, in the working copy."""

import asyncio
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from deskmate.assistant.actions.editing import Edit, placement_for, remembered
from deskmate.assistant.actions.format import Action, ModelHelp
from deskmate.assistant.actions.placements.placement import Placement
from deskmate.assistant.actions.placements.tests import test_file, tests
from deskmate.assistant.actions.registry import built_in
from deskmate.assistant.context.targets import Target
from deskmate.assistant.context.turn_model import TurnModel
from deskmate.assistant.context.working_files import WorkingFiles
from deskmate.assistant.guided.changing.adding import (
    Addition,
    addition_in,
    model_file,
    placement_of,
)
from deskmate.assistant.guided.changing.callers import update_callers
from deskmate.assistant.guided.changing.mechanical import carry_over
from deskmate.assistant.guided.changing.places import Found, Places
from deskmate.assistant.guided.changing.plan import Job
from deskmate.assistant.guided.wording.clauses import Clause, Verb
from deskmate.edits.alignment import shift
from deskmate.edits.checks import RejectedError
from deskmate.edits.layout import dedented
from deskmate.edits.modules.project import family_of, read_module
from deskmate.edits.proposal import FileChange
from deskmate.edits.refactoring.importing import add_import, pass_on, unbound_names
from deskmate.edits.refactoring.members import abridged, likeness
from deskmate.edits.refactoring.siblings import indexes_above, list_like_siblings
from deskmate.edits.text import lines_of
from deskmate.errors import PromptTooLongError, UsageError
from deskmate_memory.records import StoredRewrite
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.spans import Observation

_MOST_PLACES = 4
_NARROWER = {Verb.DOCUMENT: "docstring", Verb.ANNOTATE: "annotate"}
_IMPORT = re.compile(r"^(from \S+ )?import .*\n|^const .* = require\(.*\n", re.MULTILINE)


@dataclass(frozen=True)
class Task:
    edit: Edit
    addition: Addition | None = None


class Writer:
    def __init__(
        self,
        files: WorkingFiles,
        places: Places,
        model: TurnModel,
        actions: Mapping[str, Action],
        mends: ModelHelp,
        facts: str,
    ) -> None:
        self._files, self._places, self._model = files, places, model
        self._actions, self._mends, self._facts = actions, mends, facts
        self._made: list[Addition] = []
        self._changed: list[tuple[Target, Found | None]] = []
        """Each place as it was, and the definition that it is part of."""
        self.failures: list[RejectedError] = []
        self.rewrites: tuple[StoredRewrite, ...] = ()

    def tasks(self, jobs: Sequence[Job], anchor: Target | None) -> Iterator[Task]:
        """Each is worked out when the one before it is done. `anchor` is what the user points at."""
        asked = [
            job for job in jobs if job.clause.verb not in (Verb.EXPORT, Verb.TEST, Verb.CALLERS)
        ]
        users = [each.path for job in asked[1:] for each in self._places.subjects(job.clause)]
        users += [anchor.source.name] if anchor else []
        for job in asked:
            addition = addition_in(job.clause, self._places, self._files, users)
            if addition and not (
                anchor
                and addition.name
                and addition.kind == "function"
                and not job.clause.says_what_is_new
            ):
                yield Task(self._adding(addition, job), addition)
                yield from self._listing(addition)
                named = [
                    f for f in self._places.subjects(job.clause) if f.member.kind == "function"
                ]
                targets = [f.target for f in named if f.member.name != addition.name]
            else:
                targets, anchor = [anchor] if anchor else self._targets(job), None
            for target in targets[:_MOST_PLACES]:
                yield Task(self._rewriting(target, job))
            for target in targets[_MOST_PLACES:]:
                self._model.log.notice(
                    f"{target.source.name}:{target.first} was left: ask for it next."
                )
        for job in jobs:
            if job.clause.verb == Verb.EXPORT:
                self._export(job)
            elif job.clause.verb == Verb.TEST:
                yield from self._testing(job, " ".join(each.text() for each in asked), anchor)

    async def do(self, task: Task, callers: Clause | None, request: str) -> None:
        edit, log = task.edit, self._model.log
        target, added = (
            edit.target,
            {"name": task.addition.name} if task.addition else {"line": edit.target.first},
        )
        step = log.begin_step("write", {"path": target.source.name, **added})
        was = target.definition
        try:
            change = await self._unimporting(edit).attempt(
                lambda name: bool(
                    self._home(name, target.source.name) or (was and name == was.name)
                )
            )
        except (RejectedError, PromptTooLongError, UsageError) as error:
            self.failures.append(
                error if isinstance(error, RejectedError) else RejectedError(str(error))
            )
            log.end_step(step, Observation(f"Not changed, because {error}."))
            log.notice(f"{target.source.name}:{target.first} was not changed, because {error}.")
            return
        await asyncio.to_thread(self._take, change)
        log.end_step(step, Observation(change.diff()))
        if task.addition:
            self._made.append(task.addition)
        elif edit.action.header.place != "tests":
            self._changed.append((target, self._holder(target)))
            self.rewrites = self.rewrites or remembered(edit.action, change, request)
            await update_callers(target, change, callers, request, self._files, self._model)

    def _targets(self, job: Job) -> list[Target]:
        places, text = self._places, job.text()
        clauses = [job.clause, *reversed(job.before), *job.after]
        subjects = next(
            filter(None, map(places.subjects, clauses)), [job.subject] if job.subject else []
        )
        files = [path for clause in clauses for path in places.files_in(clause)]
        subjects = [f for f in subjects if all(f.member.name != made.name for made in self._made)]
        if subjects and (
            not files or any(each.path in files or family_of(files[0]) for each in subjects)
        ):
            in_constructor = job.clause.means_the_constructor
            is_whole = job.clause.verb in _NARROWER
            return [
                f.target if is_whole else places.narrowed(f, text, to_constructor=in_constructor)
                for f in subjects
            ]
        found = [places.by_search(text, path) for path in files] or [places.by_search(text)]
        return [target for target in found if target]

    def _rewriting(self, target: Target, job: Job) -> Edit:
        source = self._files.open(target.source.name)
        by = shift(target.source.lines, source.lines, target.first - 1, target.last) or 0
        target = replace(target, source=source, first=target.first + by, last=target.last + by)
        action = self._actions[_NARROWER.get(job.clause.verb, "edit")]
        placement = placement_for(action, target, self._files.workspace, self._mends)
        text = job.text(self._made[-1].name if self._made else "")
        shown = [f for made in self._made if (f := self._places.named(made.name))]
        return self._edit(
            action, target, placement, text, [*shown, *self._places.examples(job.clause)]
        )

    def _adding(self, addition: Addition, job: Job) -> Edit:
        examples = [f for f in self._places.examples(job.clause) if f not in addition.siblings[:1]]
        if addition.name and addition.home.lines:
            target, placement = placement_of(addition, self._places)
            return self._edit(built_in()["_add"], target, placement, job.text(), examples)
        action, target = built_in()["_create"], Target(addition.home, 1, 0)
        edit = self._edit(
            action, target, placement_for(action, target, None, self._mends), job.text(), examples
        )
        if path := model_file(addition.home, self._files, job.text()):
            whole = Target(source := self._files.open(path), 1, len(source.lines))
            shown = f"{edit.shown_too.text}\n\n{path}, a file beside it:\n{whole.fenced()}".strip()
            edit = replace(edit, shown_too=Observation(shown))
        return edit

    def _listing(self, addition: Addition) -> Iterator[Task]:
        """Wherever its closest siblings are exported or registered."""
        names = [each.member.name for each in addition.siblings]
        if addition not in self._made or addition.owner or not names or addition.name[0] == "_":
            return
        family = [
            name
            for name in names
            if likeness(addition.name, name) >= likeness(addition.name, names[0])
        ]
        began, project = time.monotonic(), self._files.project()
        left = list_like_siblings(project, addition.name, addition.home.name, family)
        if project.changed:
            self._model.log.step(
                "export", Observation(carry_over(project, self._files)), began, name=addition.name
            )
        for path, first, last in left[:_MOST_PLACES]:
            clause = Clause(
                f"Add an entry for {addition.name}, like that for {names[0]}", Verb.CHANGE
            )
            yield Task(self._rewriting(Target(self._files.open(path), first, last), Job(clause)))

    def _export(self, job: Job) -> None:
        began, project = time.monotonic(), self._files.project()
        named = [
            (f.member.name, f.path) for f in self._places.subjects(job.clause) if not f.member.owner
        ]
        made = [(each.name, each.home.name) for each in self._made if each.name and not each.owner]
        for name, home in (
            made or named or ([(job.subject.member.name, job.subject.path)] if job.subject else [])
        ):
            indexes = [
                path
                for path in self._places.files_in(job.clause)
                if family_of(path) == family_of(home)
            ]
            for index in indexes or indexes_above(project, home)[:1] or [home]:
                pass_on(project, index, name, home)
        if project.changed:
            self._model.log.step("export", Observation(carry_over(project, self._files)), began)

    def _testing(self, job: Job, request: str, anchor: Target | None) -> Iterator[Task]:
        made = [
            f
            for each in self._made
            if (f := self._places.named(f"{each.owner}.{each.name}".lstrip(".")))
        ]
        changed = [
            f for _, was in self._changed if was and (f := self._places.named(was.member.title))
        ]
        subjects = [*self._places.subjects(job.clause), *changed, *made]
        subjects = [f for f in subjects if kind_of(f.path) != Kind.TEST] or subjects
        files = [path for path in job.clause.paths if kind_of(path) == Kind.TEST]
        files = [*self._places.files_in(job.clause), *files]
        if job.clause.is_an_update:
            for found in self._places.tests_of([f.member.name for f in subjects], files)[:2]:
                clause = Clause(
                    f"The code has changed: {request} Update this test to match.", Verb.CHANGE
                )
                yield Task(self._rewriting(found, Job(clause)))
        elif target := next((f.target for f in subjects if f.member.kind != "constant"), anchor):
            if not request or self._made or self._changed:
                workspace = self._files.workspace
                file = next((f for f in files if kind_of(f) == Kind.TEST), None) or test_file(
                    workspace, target
                )
                text = f"Write one test, for this change: {request}" if request else job.text()
                edit = self._edit(
                    self._actions["tests"], target, tests(target, workspace, file), text, []
                )
                yield Task(edit)

    def _edit(
        self,
        action: Action,
        target: Target,
        placement: Placement,
        text: str,
        shown: Sequence[Found],
    ) -> Edit:
        blocks = [
            f.target.fenced(abridged(dedented(f.target.lines))) for f in dict.fromkeys(shown[:3])
        ]
        known = "\n".join(["This is defined already, so only use it:", *blocks]) if blocks else ""
        return Edit(
            action,
            target,
            placement,
            f"{text}\n{self._facts}".strip(),
            self._model,
            Observation(known),
        )

    def _unimporting(self, edit: Edit) -> Edit:
        """The model guesses where the workspace's names come from, and code knows."""

        def unless_known(line: re.Match[str]) -> str:
            names = re.findall(r"\w+", line[0].partition("import ")[2] or line[0].partition("=")[0])
            is_ours = any(self._home(name, edit.target.source.name) for name in names)
            return (
                ""
                if is_ours and line[0].strip() not in edit.target.lines and edit.target.source.lines
                else line[0]
            )

        place = edit.placement.place
        return replace(
            edit,
            placement=replace(
                edit.placement, place=lambda reply: place(_IMPORT.sub(unless_known, reply))
            ),
        )

    def _take(self, change: FileChange) -> None:
        """With the imports that it needs."""
        path, project = change.source.name, self._files.project()
        project.put(path, lines_of(change.result))
        was, now = read_module(path, change.source.lines), project.module(path)
        for name in sorted(unbound_names(now) - unbound_names(was)) if was and now else ():
            if (home := self._home(name, path)) and home != path:
                add_import(project, path, name, home)
        carry_over(project, self._files)

    def _home(self, name: str, user: str) -> str | None:
        homes = {
            f.path
            for f in self._places.all_named(name)
            if not f.member.owner and kind_of(f.path) == Kind.SOURCE
        }
        homes = {path for path in homes if family_of(path) == family_of(user)}
        return homes.pop() if len(homes) == 1 else None

    def _holder(self, target: Target) -> Found | None:
        found = [
            f
            for f in self._places.members_in(target.source)
            if f.member.first <= target.first <= f.member.last
        ]
        return found[-1] if found else None
