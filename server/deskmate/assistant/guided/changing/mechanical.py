"""The clauses that take no judgement: renames, moves and deletions. No model is called."""

import posixpath
import re
import time
from collections.abc import Sequence

from deskmate.assistant.context.working_files import WorkingFiles
from deskmate.assistant.guided.changing.places import Found, Places
from deskmate.assistant.guided.wording.clauses import Clause, Verb
from deskmate.assistant.turn.events import EventLog
from deskmate.edits.modules.project import Project
from deskmate.edits.refactoring.members import without_member
from deskmate.edits.refactoring.moving import follow_file, move_definition, remove_listings
from deskmate.edits.refactoring.references import rename
from deskmate.edits.refactoring.siblings import is_named_for
from deskmate_tools.errors import ToolError
from deskmate_tools.spans import Observation


def carry_over(project: Project, files: WorkingFiles) -> str:
    """Into the working copy. Returns what to tell the user."""
    for path, lines in project.changed.items():
        files.write(path, lines)
    return f"Changed {', '.join(project.changed) or 'nothing else'}."


class Mechanic:
    def __init__(self, files: WorkingFiles, places: Places, log: EventLog) -> None:
        self._files, self._places, self._log = files, places, log
        self.subject: Found | None = None
        """What the last clause was about, as it is called now."""

    def take(self, clause: Clause, earlier: Sequence[Found]) -> bool:
        """False if it is no such clause. `earlier` is what an "it" in it may mean."""
        if clause.verb not in (Verb.RENAME, Verb.MOVE, Verb.DELETE):
            return False
        goals, named = clause.destinations, self._places.subjects(clause)
        files = [path for path in self._places.files_in(clause) if not path.endswith(tuple(goals))]
        # In "remove the `force` flag from save", the first name is no definition, and `save` stays.
        first = next((n.spelling for n in clause.names if n.is_code), None)
        is_object = named and (first or named[0].member.name).endswith(named[0].member.name)
        if clause.verb == Verb.DELETE and named:
            is_object = is_object and not re.search(
                rf"\b(from|in|of) `?{named[0].member.title}\b", clause.text
            )
        subjects = (
            named
            if is_object
            else []
            if named or files or first and not goals
            else list(earlier)[-1:]
        )
        if clause.verb == Verb.DELETE:
            is_a_file = files and not named and (first is None or files[0].endswith(first))
            return self._delete(subjects, files if is_a_file else [], clause.means_a_file)
        paths = [goal for goal in goals if goal in clause.paths or "/" in goal]
        if subjects and clause.verb == Verb.MOVE and paths and not subjects[0].member.owner:
            return self._move(subjects, paths[-1])
        if files and paths and not subjects:
            return self._rename_file(files[0], paths[-1])
        new = [goal.rpartition(".")[2] for goal in goals if goal not in paths]
        return clause.verb == Verb.RENAME and bool(subjects and new) and self._rename(subjects, new)

    def _rename(self, subjects: Sequence[Found], names: list[str]) -> bool:
        subjects = [each for each in subjects if each.member.name not in names]
        pairs = zip(subjects, names if len(subjects) > 1 else names[-1:], strict=False)
        for found, new in pairs:
            began, project, old = time.monotonic(), self._files.project(), found.member
            if any(
                f.member.owner == old.owner
                for f in self._places.members_of(found.path)
                if f.member.name == new
            ):
                raise ToolError(f"{found.path} has a `{new}` already. Choose another name.")
            if unsure := rename(project, found.path, old.name, old.owner, new):
                self._log.notice(
                    f"`{old.name}` may mean something else in {', '.join(unsure[:5])}, and was kept."
                )
            self._log.step(
                "rename",
                Observation(carry_over(project, self._files)),
                began,
                name=old.title,
                to=new,
            )
            self.subject = self._places.named(f"{old.owner}.{new}".lstrip("."))
        return bool(subjects)

    def _rename_file(self, path: str, goal: str) -> bool:
        began, project, to = time.monotonic(), self._files.project(), self._beside(path, goal)
        follow_file(project, path, to)
        told = carry_over(project, self._files)
        self._files.rename(path, to)
        self._log.step("propose_rename", Observation(told), began, path=path, to=to)
        return True

    def _move(self, subjects: Sequence[Found], goal: str) -> bool:
        for name in (each.member.name for each in subjects):
            found = next(
                f
                for f in self._places.members_of(subjects[0].path) + [*subjects]
                if f.member.title == name
            )
            began, project, to = (
                time.monotonic(),
                self._files.project(),
                self._beside(found.path, goal),
            )
            if to == found.path:
                raise ToolError(f"`{name}` is in {to} already.")
            move_definition(project, found.path, found.member, to)
            self._log.step(
                "move", Observation(carry_over(project, self._files)), began, name=name, to=to
            )
        return True

    def _delete(self, subjects: Sequence[Found], paths: list[str], means_a_file: bool) -> bool:
        for found in subjects:
            others = [
                f for f in self._places.members_of(found.path) if not f.member.owner and f != found
            ]
            if (
                not found.member.owner
                and is_named_for(found.path, found.member.name)
                and (means_a_file or not others)
            ):
                paths.append(found.path)
                continue
            began, project, member = time.monotonic(), self._files.project(), found.member
            now = next(
                f for f in self._places.members_of(found.path) if f.member.title == member.title
            )
            project.put(found.path, without_member(now.source.lines, now.member))
            if not member.owner:
                remove_listings(project, found.path, member.name)
            self._log.step(
                "remove", Observation(carry_over(project, self._files)), began, name=member.title
            )
        for path in paths:
            began, project = time.monotonic(), self._files.project()
            remove_listings(project, path, None)
            project.changed.pop(path, None)
            told = carry_over(project, self._files)
            self._files.delete(path)
            self._log.step("propose_delete", Observation(told), began, path=path)
        return bool(subjects or paths)

    def _beside(self, path: str, goal: str) -> str:
        """A bare name is in the same folder, and a folder keeps the file's name."""
        if "." not in posixpath.basename(goal):
            goal = posixpath.join(goal, posixpath.basename(path))
        known = [p for p in self._files.workspace.listing.paths if f"/{p}".endswith(f"/{goal}")]
        beside = posixpath.join(posixpath.dirname(path), goal)
        chosen = known[0] if len(known) == 1 else goal if "/" in goal else beside
        return self._files.workspace.locate(chosen).relative
