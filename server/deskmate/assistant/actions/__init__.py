"""Actions: a prompt file each, which is both a slash command and a code action.

Reading them loads no LangChain, so that a menu can be listed at once.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

import yaml


@dataclass(frozen=True)
class Action:
    name: str
    template: str
    description: str
    system: str
    variables: list[str]
    yields: Literal["answer", "edit"] = "answer"
    place: Literal["rewrite", "docstring", "signature", "tests"] = "rewrite"
    """What an edit's reply is, and so where the server puts it."""
    offered: str = "never"
    """Where the code action appears; see `offers`."""
    sampling: Mapping[str, float] = field(default_factory=dict)
    examples: list[dict[str, str]] = field(default_factory=list)
    """Each has a value for every variable, and a `reply`."""


@cache
def built_in() -> dict[str, Action]:
    """Files whose names start with _ are steps of other actions."""
    actions = {}
    for file in sorted(Path(__file__).parent.glob("*.md")):
        _, header, body = file.read_text("utf-8").split("---\n", 2)
        actions[file.stem] = Action(file.stem, body.strip(), **yaml.safe_load(header))
    return actions


def commands() -> dict[str, Action]:
    return {name: action for name, action in built_in().items() if not name.startswith("_")}
