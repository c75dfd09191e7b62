"""The changes of a thread that are not accepted yet, as whole files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from deskmate.edits.alignment import differences
from deskmate.edits.proposal import FileChange, Source
from deskmate.edits.text import lines_of


@dataclass(frozen=True)
class _File:
    """It stays the same file, whatever it is called and whatever takes its old name."""

    original: Source
    lines: tuple[str, ...]
    place: Source | None
    """Where it is to be. None if it is deleted."""

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)


@dataclass(frozen=True)
class WorkingCopy:
    """Each method takes a name as the workspace has it, or would have it if it existed."""

    _files: tuple[_File, ...] = ()

    @classmethod
    def of(cls, changes: Iterable[FileChange]) -> "WorkingCopy":
        return cls(
            tuple(
                _File(c.source, tuple(lines_of(c.result)), None if c.is_deleted else c.destination)
                for c in changes
            )
        )

    @property
    def texts(self) -> dict[str, str | None]:
        """What is to be laid over the workspace."""
        vacated = dict.fromkeys(file.original.name for file in self._files if file.original.exists)
        return vacated | {file.place.name: file.text for file in self._files if file.place}

    def written(self, name: Source, lines: Sequence[str]) -> "WorkingCopy":
        file = self._at(name)
        return self._with(file, replace(file, lines=tuple(lines), place=name))

    def deleted(self, name: Source) -> "WorkingCopy":
        return self._with(file := self._at(name), replace(file, place=None))

    def renamed(self, name: Source, to: Source) -> "WorkingCopy":
        return self._with(file := self._at(name), replace(file, place=to))

    def since(self, accepted: "WorkingCopy") -> "WorkingCopy":
        """What is left to propose, now that an earlier state has reached the workspace."""
        done = {(file.original.name, file.original.exists): file for file in accepted._files}
        files = []
        for file in self._files:
            earlier = done.get((file.original.name, file.original.exists))
            if earlier and earlier.place:
                file = replace(
                    file, original=replace(earlier.place, text=earlier.text, exists=True)
                )
            elif earlier:
                file = replace(file, original=vacant(file.original))
            files.append(file)
        return WorkingCopy(tuple(files))

    def changes(self) -> list[FileChange]:
        """They happen at once: one may take a name that another gives up."""
        found = []
        for file in self._files:
            original, place = file.original, file.place
            if place is None:
                found += [FileChange(original, (), is_deleted=True)] if original.exists else []
            elif not original.exists:
                found.append(change_to(vacant(place), file.lines))
            else:
                to = vacant(place) if place.name != original.name else None
                found.append(replace(change_to(original, file.lines), renamed_to=to))
        return [change for change in found if change.hunk_count]

    def _at(self, name: Source) -> _File:
        """The file that has that name now. One that was deleted there comes back."""
        for file in self._files:
            if file.place and file.place.name == name.name:
                return file
        own = [file for file in self._files if file.original.name == name.name]
        for file in own:
            if file.place is None:
                return file
        original = vacant(name) if own else name
        return _File(original, tuple(original.lines), name)

    def _with(self, old: _File, new: _File) -> "WorkingCopy":
        if old in self._files:
            return WorkingCopy(tuple(new if file == old else file for file in self._files))
        return WorkingCopy((*self._files, new))


def vacant(source: Source) -> Source:
    """Its name, with no file there."""
    return Source(source.name, source.uri, "", source.in_workspace, exists=False)


def change_to(source: Source, lines: Sequence[str]) -> FileChange:
    return FileChange(source, tuple(differences(source.lines, lines)))
