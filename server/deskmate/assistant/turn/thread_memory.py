"""What a turn knows of its thread and of its workspace's facts."""

from collections.abc import Sequence
from dataclasses import dataclass

from deskmate_memory.facts import Fact
from deskmate_memory.history import Strategy
from deskmate_memory.recall import Recall
from deskmate_memory.threads import Recent, Threads


@dataclass(frozen=True)
class ThreadMemory:
    thread: str
    threads: Threads
    recent: Recent
    facts: Sequence[Fact]
    recall: Recall
    strategy: Strategy
