"""The reply is some tests. They go to the end of the target's test file, which may be new."""

import itertools
import re
from pathlib import PurePosixPath

from deskmate.edits import python
from deskmate.edits.checks import RejectedError
from deskmate.edits.layout import fitted
from deskmate.edits.modules.project import Project
from deskmate.edits.placements.definition import definition_at, outline
from deskmate.edits.placements.placement import Placement
from deskmate.edits.proposal import FileChange, Source
from deskmate.edits.refactoring.narrowing import tests_with
from deskmate.edits.reply import new_text
from deskmate.edits.target import Target
from deskmate.edits.text import Lines
from deskmate_tools.search.terms import words

_FILE_NAMES = {
    "python": "test_{}", "rust": "{}", "java": "{}Test", "c_sharp": "{}Tests", "php": "{}Test",
    "javascript": "{}.test", "typescript": "{}.test", "tsx": "{}.test",
}  # fmt: skip
_LONGEST_EXAMPLE = 15  # lines
_TOP_LEVEL = r"(?m)^(?:async def |def |class |(?=\w+ *[:=]))(\w+)"
_DEFINES = re.compile(r"(?:async )?(?:def|class) (\w+)")


def tests(target: Target, source: Source, project: Project) -> Placement:
    """`source` is the test file."""
    definition = definition_at(target)
    subject, end = definition.title.partition(".")[0], len(source.lines)

    def place(reply: str) -> FileChange:
        new, imports = new_text(reply, []), list[str]()
        if target.language == "python":
            given, new = python.take_imports(new, [])
            new = _with_free_names(new, source.lines)
            _check_python(new, subject, source.lines)
            text = "\n".join([*source.lines, *new])
            lacking = set(python.undefined_names(text) or ())
            own = lacking & set(re.findall(_TOP_LEVEL, target.source.text))
            imports = [line for line in given if (lacking - own) & set(re.findall(r"\w+", line))]
            imports += python.imports_for(
                lacking - own - set(re.findall(r"\w+", " ".join(imports))), text
            )
            if own:
                module = _module(project, target.source.name)
                imports.append(f"from {module} import {', '.join(sorted(own))}")
        called = subject if definition.name.startswith("__") else definition.name.rpartition(".")[2]
        if not any(called in line for line in new):
            raise RejectedError(f"it does not test {called}")
        added = python.insert_imports(source.lines, imports, above=end)
        if target.language == "go":
            new = _with_go_header(new, target.source.lines, is_first=not end)
        gap = ("",) * (1 + (target.language == "python")) if end or added else ()
        appended = Lines(end, end, (*gap, *fitted(new, [], source.lines or target.source.lines)))
        return FileChange(source, (added, appended) if added else (appended,))

    shown = outline(target, definition)
    if definition.owner:
        shown = f"A member of {definition.owner}:\n{shown}"
    if target.language != "python":
        shown = f"From {target.source.name}, to be tested in {source.name}:\n{shown}"
    opening = f"```{target.language}\n" + "def test_" * (target.language == "python")
    return Placement(
        _example(source, subject) + shown, place, {"reply_start": opening, "reply_end": "\n```"}
    )


def _with_go_header(new: list[str], subject: list[str], *, is_first: bool) -> list[str]:
    """Go takes one package clause, and imports only above all else."""
    if not is_first:
        return new[next((i for i, line in enumerate(new) if line.startswith("func ")), 0) :]
    body = "\n".join(line for line in new if not line.startswith("package ")).strip()
    package = next((line for line in subject if line.startswith("package ")), "package main")
    return [package, "", *['import "testing"', ""] * ('"testing"' not in body), *body.split("\n")]


def _defined(lines: list[str]) -> set[str]:
    return {match[1] for line in lines if (match := _DEFINES.match(line))}


def _with_free_names(new: list[str], existing: list[str]) -> list[str]:
    """A second test of the same name would silently take the place of the first."""
    if set(filter(None, new)) <= set(existing):
        raise RejectedError("that test is there already")
    taken = _defined(existing)

    def freed(line: str) -> str:
        match = _DEFINES.match(line)
        if not (match and match[1] in taken and match[1].lower().startswith("test")):
            return line
        number = next(n for n in itertools.count(2) if f"{match[1]}_{n}" not in taken)
        return f"{match[0]}_{number}{line[match.end() :]}"

    return [freed(line) for line in new]


def _check_python(new: list[str], subject: str, existing: list[str]) -> None:
    if clash := sorted({subject, *_defined(existing)} & _defined(new)):
        raise RejectedError(f"it defines {clash[0]} again, which needs another name")
    if not any("assert" in line or "raises" in line for line in new):
        raise RejectedError("it asserts nothing")


def test_file(project: Project, target: Target) -> str:
    path = PurePosixPath(target.source.name)
    name = _FILE_NAMES.get(target.language, "{}_test").format(path.stem.lstrip("_")) + path.suffix
    existing = [other for other in project.paths if f"/{other}".endswith(f"/{name}")]
    if len(existing) == 1:
        return existing[0]
    has_folder = target.language == "python" and _has_tests_folder(project)
    return f"tests/{name}" if has_folder else str(path.with_name(name))


def _module(project: Project, name: str) -> str:
    """A test beside a file that is in no package imports it by its bare name."""
    is_in_package = project.lines_of(str(PurePosixPath(name).with_name("__init__.py"))) is not None
    return (
        project.dotted_name(name)
        if is_in_package or _has_tests_folder(project)
        else PurePosixPath(name).stem
    )


def _has_tests_folder(project: Project) -> bool:
    return any(path.startswith("tests/") for path in project.paths)


def _example(source: Source, subject: str) -> str:
    """The shortest test of the subject that the file has, to show how they are written there."""
    found = tests_with(source.name, source.lines, lambda text: subject in words(text))
    if not found:
        return ""
    first, last = min(found, key=lambda rows: rows[1] - rows[0])
    shown = Target(source, first, min(last, first + _LONGEST_EXAMPLE)).fenced()
    return f"A test that is there already:\n{shown}\n\n"
