"""What the judges have to say of the model's change, and the tool with which it asks the tests."""

from typing import NamedTuple

from langchain_core.tools import BaseTool, tool

from deskmate.assistant.proposals.testing import NotRunError, told
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.assistant.toolset.proposing_tools import CHECK_TOOL
from deskmate_tools.spans import Observation

TESTS_TOOL = "run_tests"

_MOST_ROUNDS_OF_TESTS = 3


class Failed(NamedTuple):
    tool: str
    problems: str


class Checks:
    """From cheap to dear. The model hears each finding once, since it may have its reasons."""

    def __init__(self, files: WorkingFiles | None) -> None:
        self._files = files
        self._told: list[Failed] = []

    def news(self) -> Failed | None:
        """Blocks."""
        files = self._files
        if not (files and files.is_touched and (changes := files.copy.changes())):
            return None
        failed = Failed(CHECK_TOOL, "\n".join(files.proposal(changes).problems))
        files.is_fixing |= bool(failed.problems)
        rounds = sum(each.tool == TESTS_TOOL for each in self._told)
        if not self._is_new(failed) and rounds < _MOST_ROUNDS_OF_TESTS:
            failed = Failed(TESTS_TOOL, files.tests.verdict(changes).problems)
        if not self._is_new(failed):
            return None
        self._told.append(failed)
        return failed

    def _is_new(self, failed: Failed) -> bool:
        return bool(failed.problems) and failed not in self._told


def testing_tools(files: WorkingFiles) -> list[BaseTool]:
    @tool(TESTS_TOOL)
    def run_tests(select: list[str] | str | None = None) -> Observation:
        """Run the tests on the working copy: all, or the files or names in `select`."""
        try:
            run = files.tests.run(
                files.workspace, [select] if isinstance(select, str) else select or ()
            )
        except NotRunError as error:
            return Observation(f"Not run: {error}.")
        return Observation(f"{run.summary}.\n\n{told(run.failures, run)}".strip())

    return [run_tests] if files.tests.can_run else []
