"""Fixes the code that a stack trace went through."""

from collections.abc import Sequence
from dataclasses import replace

from deskmate.assistant.actions.editing import Edit, give_up
from deskmate.assistant.prompt.focus import open_file
from deskmate.assistant.toolset.frames import Stop, stops_in
from deskmate.assistant.toolset.turn_context import Route
from deskmate.assistant.turn.outcome import Outcome
from deskmate.edits.checks import RejectedError
from deskmate.edits.refactoring.narrowing import statement_at
from deskmate.edits.target import Diagnostic, Target
from deskmate.languages.codebase import Codebase
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.syntax import enclosing, language_of
from deskmate_tools.traces import read_trace

_MOST_TRIED, _LONGEST_FUNCTION = 2, 70


def targets_in_trace(code: Codebase, text: str) -> list[Target]:
    """The functions of the innermost frames, each with the error as its problem."""
    stops, targets = stops_in(code, text), dict[tuple[str, int], Target]()
    error = read_trace(text).error or "the program fails here"
    for stop in [each for each in stops if kind_of(each.path) != Kind.TEST] or stops:
        target = replace(_target(code, stop), diagnostics=(Diagnostic(stop.line, error),))
        targets.setdefault((stop.path, target.first), target)
        if len(targets) == _MOST_TRIED:
            break
    return list(targets.values())


def fix_one_of(edits: Sequence[Edit], instruction: str) -> Route:
    """If the function that failed cannot be mended, the bug may be in its caller."""

    async def run() -> Outcome:
        failures = []
        for edit in edits:
            try:
                return await edit.outcome(instruction)
            except RejectedError as error:
                failures.append(error)
        return give_up(edits[0].model.log, failures[0])

    return Route("a fix at the frames of a stack trace", run, edits[0].first_call)


def _target(code: Codebase, stop: Stop) -> Target:
    source = open_file(code.workspace, stop.path)
    found = enclosing(stop.path, source.lines, stop.line, stop.line)
    is_short = found and found.end_line - found.line < _LONGEST_FUNCTION
    if found and found.is_function and (is_short or stop.is_inferred):
        return Target.of(source, found)
    if language_of(stop.path):
        return Target(source, *statement_at(stop.path, source.lines, stop.line))
    return Target(source, stop.line, stop.line)
