"""Looks through the working copy's code for what the index cannot find: exact text."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence

from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.edits.refactoring.narrowing import tests_with
from deskmate.edits.target import Target
from deskmate_tools.errors import ToolError
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.terms import words
from deskmate_tools.syntax import language_of

STUBS = (".d.ts", ".pyi")
_MOST_TESTS = 2
_QUOTATION = re.compile(r"""(?<!\w)(["'])(.{1,200}?)\1(?!\w)""")


def outdated_tests(files: WorkingFiles, names: Sequence[str], request: str) -> list[Target]:
    """Those that have a quoted text which the change took out. Else those with one of the
    names, and if any do, a word which it took out."""
    hunks = [
        (" ".join(change.source.lines[hunk.start : hunk.end]), " ".join(hunk.new))
        for change in files.copy.changes()
        for hunk, _ in change.hunks
    ]
    texts = [q for q in quotations_in(request) if any(q in a and q not in b for a, b in hunks)]
    if tests := _tests(files, lambda text: any(each in text for each in texts)):
        return tests[:_MOST_TESTS]
    tests = _tests(files, lambda text: not set(names).isdisjoint(words(text)))
    gone = {word for old, new in hunks for word in {*words(old)} - {*words(new)}}
    outdated = [test for test in tests if gone.intersection(words(" ".join(test.lines)))]
    return (outdated or tests)[:_MOST_TESTS]


def _tests(files: WorkingFiles, fits: Callable[[str], bool]) -> list[Target]:
    texts = _texts(files, Kind.TEST)
    sources = map(files.open, [p for p, lines in texts if fits(" ".join(lines))])
    return [Target(s, *rows) for s in sources for rows in tests_with(s.name, s.lines, fits)]


def lines_with(files: WorkingFiles, pattern: re.Pattern[str]) -> Iterator[tuple[str, int]]:
    for path, lines in _texts(files, Kind.SOURCE):
        if not path.endswith(STUBS):
            yield from ((path, n) for n, line in enumerate(lines, 1) if pattern.search(line))


def quotations_in(request: str) -> list[str]:
    return [match[2] for match in _QUOTATION.finditer(request)]


def _texts(files: WorkingFiles, kind: Kind) -> Iterator[tuple[str, list[str]]]:
    for path in files.workspace.listing.paths:
        if language_of(path) and kind_of(path) == kind:
            with contextlib.suppress(ToolError):
                yield path, files.workspace.lines(path, skims=True)
