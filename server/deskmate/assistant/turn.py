"""What a front end gives a turn, hears from it and gets back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from deskmate.model.choose import Onlooker


class Wire(BaseModel):
    """A shape of the public JSON."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, frozen=True)

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


@dataclass(frozen=True)
class Scope:
    root: Path | None
    unsaved: Mapping[Path, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Diagnostic:
    line: int
    message: str


@dataclass(frozen=True)
class Focus:
    """The document that the user is in."""

    name: str
    path: Path | None
    text: str | None = None
    """The editor's text, if the document is open."""
    lines: tuple[int, int] | None = None
    """The first and last selected lines, from 1."""
    columns: tuple[int, int | None] | None = None
    """Where the selection starts and ends on those lines, in characters. None is the line's end."""
    cursor: int | None = None
    uri: str = ""
    diagnostics: tuple[Diagnostic, ...] = ()


@dataclass(frozen=True)
class Question:
    text: str
    thread: str | None = None
    focus: Focus | None = None


class Ending(StrEnum):
    ANSWERED = "answered"
    OUT_OF_STEPS = "out_of_steps"
    OUT_OF_TIME = "out_of_time"
    OUT_OF_TOKENS = "out_of_tokens"
    REPEATED_CALL = "repeated_call"
    BROKEN_CALL = "broken_call"
    NOT_FOUND = "not_found"
    NO_CHANGE = "no_change"
    NO_VALID_EDIT = "no_valid_edit"
    CANCELLED = "cancelled"
    FAILED = "failed"


class Citation(Wire):
    path: str
    line: int
    end_line: int


class SearchHit(Citation):
    score: float
    title: str


class Step(Wire):
    tool: str
    arguments: dict[str, Any]


class Usage(Wire):
    prompt_tokens: int
    cached_tokens: int
    output_tokens: int
    first_token_ms: int
    total_ms: int


class Hunk(Wire):
    path: str
    line: int
    old: list[str]
    new: list[str]


class ProposedFile(Wire):
    path: str
    uri: str
    is_new: bool
    before: str
    after: str


class ProposalView(Wire):
    id: str
    diff: str
    files: list[ProposedFile]
    hunks: list[Hunk]
    checks: list[str]
    warnings: list[str]


class Turn(Wire):
    thread: str
    answer: str
    ending: Ending
    citations: list[Citation]
    steps: list[Step]
    notices: list[str]
    proposal: ProposalView | None = None
    usage: Usage


class Status(Wire):
    state: Literal["idle", "loading", "ready", "busy", "error"]
    model: str = ""
    device: str = ""
    message: str = ""
    endpoint: str = ""
    """Where code is being sent, if anywhere."""
    tokens_per_second: float | None = None


class Listener(Onlooker, Protocol):
    """Hears a turn as it happens. Text that comes before a step was a thought, not the answer."""

    def thread(self, name: str) -> None: ...

    def text(self, text: str) -> None: ...

    def step(self, step: Step) -> None: ...

    async def allow(self, question: str) -> bool:
        """Only the user's own yes is one."""


class Unheard:
    """The listener of a turn that nobody has asked for yet."""

    def thread(self, *_: object) -> None:
        """It goes nowhere."""

    text = step = notice = progress = thread

    async def confirm(self, question: str) -> bool:
        return False

    allow = confirm
