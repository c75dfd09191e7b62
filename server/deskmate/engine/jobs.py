"""The queue in front of the model: turns in order, the latest preparation, then background work."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from deskmate.engine.messages import Prepare, Work

_TYPING_SECONDS = 20  # background work would push a prepared prompt out of the cache


@dataclass(eq=False)
class Job:
    request: Work
    send: Callable[[object], None]
    cancelled: threading.Event = field(default_factory=threading.Event)


class JobQueue:
    def __init__(self) -> None:
        self._turns: deque[Job] = deque()
        self._prepared: deque[Job] = deque(maxlen=1)
        self._background: deque[Job] = deque()
        self._typing_until = 0.0
        self._running: Job | None = None
        self._changed = threading.Condition()

    def add(self, job: Job) -> None:
        with self._changed:
            if isinstance(job.request, Prepare):
                # One that arrives late would cut the cache back to before the turn.
                if self._turns or (self._running and _is_turn(self._running)):
                    return
                self._prepared.append(job)
                self._typing_until = time.monotonic() + _TYPING_SECONDS
            elif job.request.background:
                self._background.append(job)
            else:
                self._turns.append(job)
                self.drop_preparation()
            self._changed.notify()

    def drop_preparation(self) -> None:
        with self._changed:
            self._prepared.clear()
            self._typing_until = 0

    def take(self, timeout: float) -> Job | None:
        def due() -> deque[Job]:
            is_quiet = time.monotonic() > self._typing_until
            return self._turns or self._prepared or (self._background if is_quiet else deque())

        with self._changed:
            self._running = None
            if jobs := self._changed.wait_for(due, timeout):
                self._running = jobs.popleft()
            return self._running

    def waiting(self) -> Job | None:
        """The next one that someone is waiting for."""
        with self._changed:
            return next(iter(self._turns or self._prepared), None)

    def must_stop(self, job: Job) -> bool:
        gives_way = job.request.background and bool(self._turns or self._prepared)
        return job.cancelled.is_set() or gives_way


def _is_turn(job: Job) -> bool:
    is_other = job.request.background or isinstance(job.request, Prepare)
    return not is_other and not job.cancelled.is_set()
