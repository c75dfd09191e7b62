"""One workspace's test runs."""

import shutil
import threading
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from deskmate.folders import Folders, key_of
from deskmate.shadow.contents import Contents, contents_of
from deskmate.shadow.node_modules import built_files, installed_packages
from deskmate.shadow.sandbox import limits
from deskmate.shadow.sandbox.probe import find_sandbox
from deskmate.shadow.testing.reports import Run, read_run
from deskmate.shadow.testing.surroundings import box_for
from deskmate.shadow.tree import Shadow
from deskmate_tools.workspace import Workspace

_KEPT_RUNS = 6


class Runner:
    def __init__(self, folders: Folders, root: Path) -> None:
        self._folders, self._root = folders, root
        self._lock = threading.Lock()
        self._shadow: Shadow | None = None
        self._runs = deque[tuple[Contents, Run]](maxlen=_KEPT_RUNS)
        self.is_slow = False
        """Whether the whole suite has been seen to take too long to run for each change."""
        self.was_offered = False

    def run(
        self,
        command: str,
        workspace: Workspace,
        seconds: float,
        readable: Sequence[Path],
        watch: Callable[[bytes], None],
    ) -> Run:
        """Raises NoSandboxError, or TooLargeError."""
        sandbox, cache = find_sandbox(self._root), self._folders.builds / key_of(self._root)
        with self._lock:
            contents = contents_of(
                workspace, built_files(self._root, installed_packages(workspace))
            )
            for seen, run in self._runs:
                if run.command == command and seen == contents and not run.is_out_of_time:
                    return run
            self._shadow = self._shadow or Shadow(self._folders.shadows, is_exact=True)
            self._shadow.update(workspace, contents)
            box = box_for(command, workspace, self._shadow, cache, readable)
            ended = limits.run(sandbox(box, ["/bin/sh", "-c", command]), box, seconds, watch)
            if ended.limit and limits.size_of(cache) > limits.MOST_CACHED:
                shutil.rmtree(cache, ignore_errors=True)
            self._runs.append((contents, run := read_run(command, ended)))
            return run

    def forget_runs(self) -> None:
        """What is installed may have changed since."""
        self._runs.clear()

    def close(self) -> None:
        if self._shadow:
            self._shadow.close()
