"""What the rows of the speed benchmark share."""

import ast
import asyncio
import contextlib
import itertools
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import filelock

from benchmarks.client import Client, Json, RequestError
from deskmate.engine.client import EngineClient

_tokens = (f"turn{number}" for number in itertools.count())


@dataclass(frozen=True)
class Function:
    file: Path
    node: ast.FunctionDef

    @property
    def place(self) -> Json:
        ends = {"start": self.node.lineno - 1, "end": self.node.end_lineno}
        where = {name: {"line": line, "character": 0} for name, line in ends.items()}
        return {"textDocument": {"uri": self.file.as_uri()}, "range": where}

    @property
    def variables(self) -> list[str]:
        names = (node for node in ast.walk(self.node) if isinstance(node, ast.Name))
        return [name.id for name in names if isinstance(name.ctx, ast.Store)]


@dataclass(frozen=True)
class Bench:
    program: Path
    model: Path
    engine: EngineClient
    root: Path
    runs: int
    figures: dict[tuple[str, str], list[float]] = field(default_factory=lambda: defaultdict(list))

    def note(self, work: str, **values: float) -> None:
        print(work, {side: round(value, 2) for side, value in values.items()}, flush=True)
        for side, value in values.items():
            self.figures[work, side].append(value)

    def functions(self) -> Iterator[Function]:
        """The workspace's functions of about 40 lines, in the order of their files."""
        for file in sorted((self.root / "src").rglob("*.py")):
            for node in ast.walk(ast.parse(file.read_text("utf-8"))):
                if isinstance(node, ast.FunctionDef):
                    function, lines = Function(file, node), (node.end_lineno or 0) - node.lineno + 1
                    if 38 <= lines <= 42 and function.variables:
                        yield function

    async def until_free(self) -> None:
        while True:
            with contextlib.suppress(filelock.Timeout):
                filelock.FileLock(self.engine.address.busy).acquire(timeout=0).lock.release()
                return
            await asyncio.sleep(0.005)


class Asked:
    """A turn under way."""

    def __init__(self, client: Client, text: str, **params: Json) -> None:
        self._client, self._token = client, next(_tokens)
        self.started = time.perf_counter()
        self.turn = client.chat(text, partialResultToken=self._token, **params)
        self._id = client.last_id

    async def first_text(self) -> float:
        await self._client.until(
            lambda message: (
                message.get("id") == self._id
                or (
                    message.get("method") == "$/progress"
                    and message["params"]["token"] == self._token
                    and message["params"]["value"]["kind"] == "text"
                )
            )
        )
        return time.perf_counter() - self.started

    async def cancel(self) -> None:
        self._client.notify("$/cancelRequest", {"id": self._id})
        with contextlib.suppress(RequestError):
            await self.turn
