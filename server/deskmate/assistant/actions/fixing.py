"""Fixes the code that a stack trace went through."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from deskmate.assistant.actions.editing import Edit, give_up
from deskmate.assistant.prompt.focus import open_file
from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.proposals.testing import NotRunError, told
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.assistant.toolset.checks import TESTS_TOOL
from deskmate.assistant.toolset.frames import Stop, stops_in
from deskmate.assistant.toolset.turn_context import Route
from deskmate.assistant.turn.events import EventLog
from deskmate.assistant.turn.outcome import Outcome
from deskmate.assistant.turn.result import Ending
from deskmate.edits.checks import RejectedError
from deskmate.edits.refactoring.narrowing import statement_at
from deskmate.edits.reply import fenced
from deskmate.edits.target import Diagnostic, Target
from deskmate.errors import UsageError
from deskmate.languages.codebase import Codebase
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.spans import Observation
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


def from_failing_tests(files: WorkingFiles, log: EventLog, mend: Callable[[str], Route]) -> Route:
    """`mend` is given a request that holds what fails."""

    async def run() -> Outcome:
        began = time.monotonic()
        try:
            found = await asyncio.to_thread(files.tests.run, files.workspace)
        except NotRunError as error:
            cure = "Say what is wrong: /fix it fails on []"
            raise UsageError(f"No problem is reported there, and {error}. {cure}") from None
        failures = [failure for failure in found.failures if not failure.needs_network]
        log.step(TESTS_TOOL, Observation(f"{found.summary}.\n\n{told(failures, found)}"), began)
        if found.fault or not failures:
            log.say(f"There is nothing to go by. Tests: {found.summary}.")
            return Outcome(Ending.NO_CHANGE)
        request = prompt("failing_tests", failures=fenced(told(failures, found)))
        return await (await asyncio.to_thread(mend, request)).run()

    return Route("a run of the tests, and a fix for what fails", run)
