"""Where a project keeps its tests, and which of them shows how they are written."""

import itertools
import os
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from deskmate.edits.proposal import Source
from deskmate.edits.refactoring.narrowing import tests_with
from deskmate.edits.target import Target
from deskmate_tools.search.imports import module_of
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.terms import words
from deskmate_tools.syntax import family_of

_USUAL_NAMES = {
    "python": "test_{}", "java": "{}Test", "c_sharp": "{}Tests", "php": "{}Test",
    "javascript": "{}.test", "typescript": "{}.test", "tsx": "{}.test",
}  # fmt: skip
_NAME = re.compile(r"(test[_-]?)?(.*?)([._-](?:test|spec)s?|Tests?)?")
_NO_TESTS = re.compile(
    r"(^|/)(conftest|__init__|helpers?|utils?|setup)\.|/(fixtures|support|\w*data)/"
)
_MOST_READ, _BEST_LENGTH = 40, 6


@dataclass(frozen=True)
class Files:
    paths: Sequence[str]
    lines_of: Callable[[str], list[str]]
    """None of a file that cannot be read."""


def test_file(files: Files, target: Target) -> str:
    """The one named after the target's file, else one that tests it, else a new one like those."""
    path, others = target.source.name, test_files(files, target.source.name)
    stem = posixpath.basename(module_of(path)).lstrip("_")
    if target.language == "rust":  # its tests stand in the file itself
        return path
    if target.language == "go":
        return f"{path.removesuffix('.go')}_test.go"
    if named := [other for other in others if _parts(other)[1].lower() == stem.lower()]:
        return named[0]
    subject = target.definition.title.partition(".")[0] if target.definition else stem
    uses = Counter(
        {o: words("\n".join(files.lines_of(o))).count(subject) for o in others[:_MOST_READ]}
    )
    if most_used := (+uses).most_common(1):
        return most_used[0][0]
    form = _USUAL_NAMES.get(target.language, "{}_test")
    forms = Counter(f"{start}{{}}{end}" for start, _, end in map(_parts, others))
    if family_of(path) != "script":  # only their runners take any file of a folder
        del forms["{}"]
    form = max(forms, key=forms.__getitem__, default=form)
    return posixpath.join(
        _folder(files, path, others), form.format(stem) + PurePosixPath(path).suffix
    )


def test_files(files: Files, path: str) -> list[str]:
    """Those in the same language, the nearest first."""

    def nearness(other: str) -> tuple[int, int]:
        shared = os.path.commonprefix([path.split("/"), other.split("/")])
        return -len(shared), other.count("/")

    found = (p for p in files.paths if kind_of(p) == Kind.TEST and family_of(p) == family_of(path))
    return sorted((each for each in found if not _NO_TESTS.search(each)), key=nearness)


def example_test(files: Files, source: Source, names: Sequence[str], home: str) -> Target | None:
    """A short test, from `source` if that has any, with the first of the names that one has."""
    paths = [] if source.lines else test_files(files, home)[:_MOST_READ]
    others = (Source(path, "", "\n".join(files.lines_of(path))) for path in paths)
    for file in itertools.chain([source], others):
        found = [Target(file, *rows) for rows in tests_with(file.name, file.lines, lambda _: True)]
        for name in (*names, None):
            if fitting := [t for t in found if not name or name in words("\n".join(t.lines))]:
                return min(fitting, key=lambda each: abs(len(each.lines) - _BEST_LENGTH))
    return None


def _parts(path: str) -> tuple[str, str, str]:
    """Of a test file's name: what it is named after, and what stands before and after that."""
    match = _NAME.fullmatch(PurePosixPath(path).stem)
    assert match
    return match[1] or "", match[2], match[3] or ""


def _folder(files: Files, path: str, others: list[str]) -> str:
    folder = posixpath.dirname(path)
    if "src/main/" in path:
        return folder.replace("src/main/", "src/test/", 1)
    if others:
        theirs = posixpath.dirname(others[0])
        if posixpath.basename(theirs) == "__tests__" and posixpath.dirname(theirs):
            return posixpath.join(folder, "__tests__")
        beside = (p for p in files.paths if posixpath.dirname(p) == theirs)
        is_among_source = theirs and any(kind_of(p) == Kind.SOURCE for p in beside)
        return folder if is_among_source else theirs
    is_in_package = posixpath.join(folder, "__init__.py") in files.paths
    has_folder = any(p.startswith("tests/") for p in files.paths)
    return "tests" if family_of(path) == "python" and (is_in_package or has_folder) else folder
