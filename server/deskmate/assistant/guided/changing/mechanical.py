"""The clauses that take no judgement: renames, moves and deletions. No model is called."""

import contextlib
import posixpath
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from deskmate.assistant.guided.changing.places import Found, Places
from deskmate.assistant.guided.wording.clauses import Clause, Verb
from deskmate.assistant.prompt.focus import file_named
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.assistant.turn.events import EventLog
from deskmate.edits.modules.project import Project
from deskmate.edits.refactoring.members import is_all_there_is
from deskmate.edits.refactoring.moving import (
    follow_file,
    move_definition,
    remove_definition,
    remove_listings,
)
from deskmate.edits.refactoring.references import Symbol, rename
from deskmate.edits.refactoring.siblings import is_named_for
from deskmate_tools.errors import ToolError
from deskmate_tools.spans import Observation
from deskmate_tools.syntax import language_of


def carry_over(
    project: Project, files: WorkingFiles, log: EventLog, step: str, began: float, **arguments: str
) -> None:
    """Into the working copy, as a step that the user sees."""
    if project.changed:
        files.take(project)
        log.step(step, Observation(f"Changed {', '.join(project.changed)}."), began, **arguments)


class Mechanic:
    def __init__(self, files: WorkingFiles, places: Places, log: EventLog) -> None:
        self._files, self._places, self._log = files, places, log
        self.subject: Found | None = None
        """What the last clause was about, as it is called now."""
        self._was_a_file = False

    def take(self, clause: Clause, earlier: Sequence[Clause]) -> bool:
        """False if it is no such clause. `earlier` tells what an "it" in it may mean."""
        places, objects = self._places, clause.objects
        if self._was_a_file and clause.points_back and not (clause.paths or clause.has_code):
            return True  # "… and update what imports it": that is part of a file's move
        if clause.verb not in (Verb.RENAME, Verb.MOVE, Verb.DELETE) or objects is None:
            return False
        files = [path for word in objects if (path := file_named(self._files.workspace, word))]
        named = [found for word in objects if (found := places.named(word))]
        meant = [each for told in earlier for each in places.subjects(told)][-1:]
        if not (objects or meant):
            files = [path for told in earlier for path in places.files_in(told)][-1:]
        subjects = [] if files else named if objects else meant
        # "Remove `force` from save" is about a part of `save`, whatever else has that name.
        others = [each for each in places.subjects(clause) if each not in subjects]
        elsewhere = set(places.files_in(clause)) - {*files, *(each.path for each in subjects)}
        is_a_part = elsewhere or any(each.member.kind != "class" for each in others)
        if len(files or named) < len(objects) or (clause.verb == Verb.DELETE and is_a_part):
            return False
        self._was_a_file = bool(files)
        if clause.verb == Verb.DELETE:
            return self._delete(subjects, files, clause.means_a_file)
        goals = [goal for goal in clause.destinations if goal not in objects]
        paths = [
            goal for goal in goals if language_of(goal) or "/" in goal or (files and "." in goal)
        ]
        if files:
            return len(files) == 1 and bool(paths) and self._rename_file(files[0], paths[-1])
        if clause.verb == Verb.MOVE:
            is_top_level = subjects and not any(each.member.owner for each in subjects)
            return bool(is_top_level and paths) and self._move(subjects, paths[-1])
        return self._rename(subjects, [g.rpartition(".")[2] for g in goals if g not in paths])

    def _rename(self, subjects: Sequence[Found], names: list[str]) -> bool:
        if len(names) != len(subjects):
            return False
        for found, new in zip(subjects, names, strict=False):
            old, title = found.member, replace(found.member, name=new).title
            with self._step("rename", name=old.title, to=new) as project:
                symbol = Symbol.of(project, found.path, old.name, old.owner)
                if unsure := ", ".join(rename(project, symbol, new)[:5]):
                    self._log.notice(
                        f"`{old.name}` may mean something else in {unsure}, and was kept."
                    )
            self.subject = self._now(found.path, title)
        return bool(subjects)

    def _rename_file(self, path: str, goal: str) -> bool:
        to = self._beside(path, goal)
        with self._step("rename", path=path, to=to) as project:
            follow_file(project, path, to)
        self._files.rename(path, to)
        return True

    def _move(self, subjects: Sequence[Found], goal: str) -> bool:
        for found in subjects:
            name, to = found.member.name, self._beside(found.path, goal)
            if self._now(to, name):
                raise ToolError(f"{to} has a `{name}` already.")
            with self._step("move", name=name, to=to) as project:
                move_definition(project, found.path, name, to)
            self.subject = self._now(to, name)
        return True

    def _delete(self, subjects: Sequence[Found], paths: list[str], means_a_file: bool) -> bool:
        for path, member in ((each.path, each.member) for each in subjects):
            is_alone = is_all_there_is(self._files.workspace.lines(path), member)
            if not member.owner and is_named_for(path, member.name) and (means_a_file or is_alone):
                paths.append(path)
            else:
                with self._step("remove", name=member.title) as project:
                    remove_definition(project, path, member.title)
        for path in paths:
            with self._step("remove", path=path) as project:
                remove_listings(project, path, None)
                project.changed.pop(path, None)
            self._files.delete(path)
        return bool(subjects or paths)

    @contextlib.contextmanager
    def _step(self, step: str, **arguments: str) -> Iterator[Project]:
        began, project = time.monotonic(), self._files.project()
        yield project
        carry_over(project, self._files, self._log, step, began, **arguments)

    def _now(self, path: str, title: str) -> Found | None:
        return next((f for f in self._places.members_of(path) if f.member.title == title), None)

    def _beside(self, path: str, goal: str) -> str:
        """A bare name is in the same folder, and a folder keeps the file's name."""
        folder = posixpath.dirname(path)
        if "." not in posixpath.basename(goal):
            goal = posixpath.join(goal, posixpath.basename(path))
        known = [p for p in self._files.workspace.listing.paths if f"/{p}".endswith(f"/{goal}")]
        # People leave out a path's first folders: "ui/new.py" may be beside "src/ui/old.py".
        start = f"/{path}".find(f"/{goal.partition('/')[0]}/")
        near = path[: max(start, 0)] + goal if "/" in goal else posixpath.join(folder, goal)
        is_at_the_top = "/" in goal and (self._files.workspace.root / goal.split("/")[0]).is_dir()
        chosen = known[0] if len(known) == 1 else goal if is_at_the_top else near
        return self._files.workspace.locate(chosen).relative
