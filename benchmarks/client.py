"""A bare LSP client that shares no code with the server. The tests use it too."""

import asyncio
import contextlib
import itertools
import json
import os
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

Json = Any
SILENCE = object()
"""Returned by a handler that never answers."""


class RequestError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Client:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.process = process
        self.received: list[Json] = []
        self.handlers: dict[str, Callable[[Json], Json]] = {}
        self.capabilities: Json = None
        self.last_id = 0
        self._has_news = asyncio.Event()
        self._ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Json]] = {}

    def send(self, **message: Json) -> None:
        self.send_bytes(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def send_bytes(self, body: bytes) -> None:
        assert self.process.stdin is not None
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def notify(self, method: str, params: Json = None) -> None:
        self.send(method=method, params=params)

    def request(self, method: str, params: Json = None) -> asyncio.Future[Json]:
        self.last_id = next(self._ids)
        self._waiting[self.last_id] = reply = asyncio.get_running_loop().create_future()
        self.send(id=self.last_id, method=method, params=params)
        return reply

    def chat(self, text: str, **params: Json) -> asyncio.Future[Json]:
        return self.request("deskmate/chat", {"text": text, **params})

    def open(self, uri: str, text: str, version: int = 0) -> None:
        item = {"uri": uri, "languageId": "", "version": version, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})

    def heard(self, method: str) -> list[Json]:
        return [message["params"] for message in self.received if message.get("method") == method]

    def events(self, token: str, kind: str) -> list[Json]:
        values = (p["value"] for p in self.heard("$/progress") if p["token"] == token)
        return [value for value in values if value["kind"] == kind]

    async def until(self, is_wanted: Callable[[Json], bool]) -> None:
        """Waits for a message to come without polling, which would take time from the model."""
        seen = len(self.received)
        while not any(map(is_wanted, self.received[seen:])):
            seen = len(self.received)
            self._has_news.clear()
            await self._has_news.wait()

    async def read_forever(self) -> None:
        """Fails on any byte that is not protocol."""
        stream = self.process.stdout
        assert stream is not None
        try:
            while True:
                header = await stream.readuntil(b"\r\n\r\n")
                length = int(header.split(b"\r\n")[0].removeprefix(b"Content-Length: "))
                self._handle(json.loads(await stream.readexactly(length)))
        except Exception as error:
            for reply in self._waiting.values():
                if not reply.done():
                    reply.set_exception(error)

    def _handle(self, message: Json) -> None:
        self.received.append(message)
        self._has_news.set()
        if "method" not in message:
            reply = self._waiting.pop(message["id"], None)
            if reply and not reply.done() and (error := message.get("error")):
                reply.set_exception(RequestError(error["code"], error["message"]))
            elif reply and not reply.done():
                reply.set_result(message["result"])
        elif "id" in message:
            try:
                result = self.handlers.get(message["method"], lambda _: None)(message["params"])
                if result is not SILENCE:
                    self.send(id=message["id"], result=result)
            except RequestError as error:
                self.send(id=message["id"], error={"code": error.code, "message": str(error)})


@contextlib.asynccontextmanager
async def serving(
    folders: Sequence[Path | str],
    capabilities: Json = None,
    env: Mapping[str, str] | None = None,
    python: Sequence[str] = (sys.executable,),
) -> AsyncIterator[Client]:
    """A folder is a path or a URI."""
    process = await asyncio.create_subprocess_exec(
        *(*python, "-m", "deskmate", "serve", "--stdio"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env={"DESKMATE_SEED": "1", **os.environ, **(env or {})},
    )
    client = Client(process)
    reader = asyncio.create_task(client.read_forever())
    try:
        uris = [each if isinstance(each, str) else each.as_uri() for each in folders]
        listed = [{"uri": uri, "name": "folder"} for uri in uris]
        params = {"processId": None, "capabilities": capabilities or {}, "workspaceFolders": listed}
        client.capabilities = (await client.request("initialize", params))["capabilities"]
        client.notify("initialized", {})
        yield client
    finally:
        assert process.stdin is not None
        process.stdin.close()
        try:
            await asyncio.wait_for(process.wait(), 20)
        except TimeoutError:
            process.kill()
            raise
        await reader
