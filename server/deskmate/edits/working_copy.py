"""The changes of a thread that are not accepted yet, as whole files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from deskmate.edits.alignment import differences
from deskmate.edits.proposal import FileChange, Source
from deskmate.edits.text import lines_of


@dataclass(frozen=True)
class _File:
    original: Source
    lines: tuple[str, ...] | None
    """None if there is to be no such file."""
    came_from: str | None = None


@dataclass(frozen=True)
class WorkingCopy:
    """Each method takes a file as the workspace has it, or would have it if it existed."""

    _files: Mapping[str, _File] = field(default_factory=dict)

    @property
    def texts(self) -> dict[str, str | None]:
        """What is to be laid over the workspace."""
        return {
            name: None if file.lines is None else "".join(f"{line}\n" for line in file.lines)
            for name, file in self._files.items()
        }

    def written(self, original: Source, lines: Sequence[str]) -> "WorkingCopy":
        return self._with(replace(self._file(original), lines=tuple(lines)))

    def deleted(self, original: Source) -> "WorkingCopy":
        return self._with(_File(self._file(original).original, None))

    def renamed(self, original: Source, to: Source) -> "WorkingCopy":
        file = self._file(original)
        moved = _File(self._file(to).original, file.lines, file.came_from or original.name)
        return self.deleted(original)._with(moved)

    def with_changes(self, changes: Iterable[FileChange]) -> "WorkingCopy":
        copy = self
        for change in changes:
            copy = copy.written(change.source, lines_of(change.result))
            if change.renamed_to:
                copy = copy.renamed(change.source, change.renamed_to)
            elif change.is_deleted:
                copy = copy.deleted(change.source)
        return copy

    def since(self, accepted: "WorkingCopy") -> "WorkingCopy":
        """What is left to propose, now that an earlier state has reached the workspace."""
        files, texts = dict(self._files), accepted.texts
        for name in files.keys() & texts.keys():
            now = replace(
                files[name].original, text=texts[name] or "", exists=texts[name] is not None
            )
            files[name] = replace(files[name], original=now)
        return WorkingCopy(files)

    def changes(self) -> list[FileChange]:
        """A name that is both vacated and taken is a plain change, so no order can matter."""
        vacated = {
            n for n, file in self._files.items() if file.original.exists and file.lines is None
        }
        moves = {
            file.came_from: file
            for file in self._files.values()
            if file.came_from in vacated and not file.original.exists
        }
        found = []
        for name, file in self._files.items():
            if moved := moves.get(name):
                found.append(replace(_change(file.original, moved), renamed_to=moved.original))
            elif name in vacated:
                found.append(FileChange(file.original, (), is_deleted=True))
            elif file.lines is not None and file not in moves.values():
                found.append(_change(file.original, file))
        return [change for change in found if change.hunk_count]

    def _file(self, original: Source) -> _File:
        untouched = _File(original, tuple(original.lines) if original.exists else None)
        return self._files.get(original.name, untouched)

    def _with(self, file: _File) -> "WorkingCopy":
        return WorkingCopy({**self._files, file.original.name: file})


def _change(source: Source, file: _File) -> FileChange:
    return change_to(source, file.lines or ())


def change_to(source: Source, lines: Sequence[str]) -> FileChange:
    return FileChange(source, tuple(differences(source.lines, lines)))
