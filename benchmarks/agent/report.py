"""What is printed of one attempt, and of all."""

import itertools
import json
import statistics
import textwrap
from dataclasses import dataclass

from benchmarks.agent.tasks import Task, Verdict
from benchmarks.client import Json
from benchmarks.traces import Call


@dataclass(frozen=True)
class Attempt:
    task: Task
    turn: Json
    calls: list[Call]
    seconds: float
    verdict: Verdict


def print_attempt(attempt: Attempt, is_verbose: bool) -> None:
    turn, verdict = attempt.turn, attempt.verdict
    proposal = turn.get("proposal", {"files": [], "diff": ""})
    paths = ", ".join(file["path"] for file in proposal["files"]) or "no files"
    print(
        f"{'solved' if verdict.is_solved else 'FAILED'} {attempt.task.name}: {turn['ending']}, "
        f"{len(turn['steps'])} steps, {attempt.seconds:.1f} s, {paths}",
        flush=True,
    )
    if is_verbose:
        details = [
            f"request: {attempt.task.request}",
            *(f"step: {step['tool']} {json.dumps(step['arguments'])}" for step in turn["steps"]),
            *(f"notice: {notice}" for notice in turn["notices"]),
            f"answer: {turn['answer']}",
            proposal["diff"],
            f"check: {verdict.output[-1500:]}",
        ]
        print(textwrap.indent("\n".join(filter(None, details)), "    "), flush=True)


def print_totals(attempts: list[Attempt]) -> None:
    one_file = [attempt for attempt in attempts if attempt.task.files == 1]
    several_files = [attempt for attempt in attempts if attempt.task.files > 1]
    print(
        f"Solved {_share(attempts)}: "
        f"one file {_share(one_file)}, several files {_share(several_files)}"
    )
    for language in dict.fromkeys(attempt.task.language for attempt in attempts):
        print(f"  {language} {_share([a for a in attempts if a.task.language == language])}")
    steps = statistics.median(len(attempt.turn["steps"]) for attempt in attempts)
    seconds = statistics.median(attempt.seconds for attempt in attempts)
    print(f"Median: {steps:g} steps, {seconds:.1f} s")
    again = [
        max(0, earlier.prompt - later.cached)
        for attempt in attempts
        for earlier, later in itertools.pairwise(attempt.calls)
    ]
    print(
        f"Tokens evaluated again: {sum(again)}, in {sum(tokens > 0 for tokens in again)} of "
        f"{len(again)} pairs of calls (meaningful only for the agent profile on a local model)"
    )


def _share(attempts: list[Attempt]) -> str:
    return f"{sum(attempt.verdict.is_solved for attempt in attempts)} of {len(attempts)}"
