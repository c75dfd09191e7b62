"""The model's own checklist, which is the result of its last call of one tool."""

from collections.abc import Iterable, Sequence

from deskmate_memory.records import StoredStep

PLAN_TOOL = "update_plan"

_DONE, _OPEN = "[x] ", "[ ] "


def checklist(items: Sequence[str], done: int) -> str:
    marks = (_DONE if number < done else _OPEN for number in range(len(items)))
    return "\n".join(mark + " ".join(item.split()) for mark, item in zip(marks, items, strict=True))


def items_of(result: str) -> list[tuple[str, bool]]:
    """Each with whether it is done. None for a call that was refused."""
    rows = (row for row in result.split("\n") if row.startswith((_DONE, _OPEN)))
    return [(row[len(_DONE) :], row.startswith(_DONE)) for row in rows]


def plan_in(steps: Iterable[StoredStep]) -> str:
    results = [step.observation or "" for step in steps if step.tool == PLAN_TOOL]
    return next(filter(items_of, reversed(results)), "")
