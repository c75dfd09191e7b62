"""The queue in front of the model: turns in order of arrival, then background work."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from deskmate.engine.messages import Work


@dataclass(eq=False)
class Job:
    request: Work
    send: Callable[[object], None]
    cancelled: threading.Event = field(default_factory=threading.Event)


class JobQueue:
    def __init__(self) -> None:
        self._turns: deque[Job] = deque()
        self._background: deque[Job] = deque()
        self._changed = threading.Condition()

    def add(self, job: Job) -> None:
        with self._changed:
            (self._background if job.request.background else self._turns).append(job)
            self._changed.notify()

    def take(self, timeout: float) -> Job | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._turns or self._background, timeout):
                return None
            return (self._turns or self._background).popleft()

    def must_stop(self, job: Job) -> bool:
        return job.cancelled.is_set() or (job.request.background and bool(self._turns))
