"""The clauses that take no judgement: renames, moves and deletions. No model is called."""

import contextlib
import posixpath
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from deskmate.assistant.guided.changing.places import Found, Places
from deskmate.assistant.guided.changing.relocating import cut_definition, move_definition, unlist
from deskmate.assistant.guided.wording.clauses import Clause, Verb
from deskmate.assistant.prompt.focus import file_named
from deskmate.assistant.proposals.refactorings import rename_path, rename_symbol
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.assistant.turn.events import EventLog
from deskmate.edits.members import is_all_there_is
from deskmate.edits.refactoring.siblings import is_named_for
from deskmate.languages.servers import UnavailableError
from deskmate_tools.errors import ToolError
from deskmate_tools.spans import Observation
from deskmate_tools.syntax import language_of


@contextlib.contextmanager
def as_a_step(files: WorkingFiles, log: EventLog, step: str, **arguments: str) -> Iterator[None]:
    """What happens to the working copy inside it is one step that the user sees."""
    began, before = time.monotonic(), files.copy.texts
    try:
        with files.all_or_nothing():
            yield
    except UnavailableError as error:
        raise ToolError(f"That takes a language server, and {error}.") from None
    changed = [name for name, text in files.copy.texts.items() if before.get(name, "") != text]
    if changed:
        log.step(step, Observation(f"Changed {', '.join(changed)}."), began, **arguments)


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
            with self._step("rename", name=old.title, to=new):
                try:
                    self._tell(rename_symbol(self._files, found.path, old.title, new).left)
                except UnavailableError:
                    return False  # so the model makes the edits
            self.subject = self._now(found.path, title)
        return bool(subjects)

    def _rename_file(self, path: str, goal: str) -> bool:
        to = self._beside(path, goal)
        with self._step("rename", path=path, to=to):
            self._tell(rename_path(self._files, path, to).left)
        return True

    def _move(self, subjects: Sequence[Found], goal: str) -> bool:
        for found in subjects:
            name, to = found.member.name, self._beside(found.path, goal)
            if self._now(to, name):
                raise ToolError(f"{to} has a `{name}` already.")
            with self._step("move", name=name, to=to):
                move_definition(self._files, found.path, name, to)
            self.subject = self._now(to, name)
        return True

    def _delete(self, subjects: Sequence[Found], paths: list[str], means_a_file: bool) -> bool:
        for path, member in ((each.path, each.member) for each in subjects):
            is_alone = is_all_there_is(self._files.workspace.lines(path), member)
            if not member.owner and is_named_for(path, member.name) and (means_a_file or is_alone):
                paths.append(path)
            else:
                with self._step("remove", name=member.title):
                    self._unlist(path, [] if member.owner else [member.title])
                    cut_definition(self._files, path, member.title)
        for path in paths:
            with self._step("remove", path=path):
                found = self._places.members_of(path)
                self._unlist(path, [each.member.name for each in found if not each.member.owner])
                self._files.delete(path)
        return bool(subjects or paths)

    def _unlist(self, path: str, names: list[str]) -> None:
        try:
            for name in names:
                with contextlib.suppress(ToolError):  # the server sees no definition there
                    unlist(self._files, path, name)
        except UnavailableError as error:
            self._log.notice(f"No import from {path} was taken out, since {error}.")

    def _step(self, step: str, **arguments: str) -> contextlib.AbstractContextManager[None]:
        return as_a_step(self._files, self._log, step, **arguments)

    def _tell(self, left: str) -> None:
        if left:
            self._log.notice(left)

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
