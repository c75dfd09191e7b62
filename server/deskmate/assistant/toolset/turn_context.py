"""What a profile is handed for a turn, and what it hands back."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from deskmate.assistant.prompt.early import EarlyExcerpts
from deskmate.assistant.prompt.turn_model import ModelCall
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.assistant.turn.outcome import Outcome
from deskmate.assistant.turn.thread_memory import ThreadMemory
from deskmate.mcp.tool import McpTool
from deskmate_tools.workspace import Workspace


@dataclass(frozen=True)
class TurnContext:
    files: WorkingFiles | None
    """None when no folder is open."""
    memory: ThreadMemory
    mcp_tools: Sequence[McpTool] = ()
    early: EarlyExcerpts = field(default_factory=EarlyExcerpts)

    @property
    def workspace(self) -> Workspace | None:
        return self.files.workspace if self.files else None


@dataclass(frozen=True)
class Route:
    """A turn's way, found without calling the model, so that a turn can be prepared and not run."""

    description: str
    run: Callable[[], Awaitable[Outcome]]
    first_call: Callable[[], ModelCall | None] = lambda: None
