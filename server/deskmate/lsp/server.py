"""Wires the methods to the protocol, and runs it on standard input and output."""

import asyncio
import importlib
import logging
import os
import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInternalError, JsonRpcInvalidParams

from deskmate.errors import DeskmateError, UsageError
from deskmate.lsp.editor import Editor

if TYPE_CHECKING:
    from deskmate.lsp.requests import Requests

METHODS = ("chat", "search", "threads", "thread")

_log = logging.getLogger(__name__)


class Server:
    def __init__(self) -> None:
        self.editor = editor = Editor()
        self._requests: Requests | None = None
        self._loading = asyncio.Lock()
        for name in METHODS:
            editor.feature(f"deskmate/{name}")(self._handler(name))

        @editor.feature(types.INITIALIZED)
        def initialized(_: types.InitializedParams) -> None:
            status = {"state": "idle", "model": "", "device": "", "message": ""}
            editor.protocol.notify("deskmate/status", status)

    async def _load(self) -> "Requests":
        async with self._loading:  # first come, first served, also while this takes its second
            if self._requests is None:
                module = await asyncio.to_thread(importlib.import_module, "deskmate.lsp.requests")
                self._requests = module.Requests(self.editor)
        assert self._requests is not None
        return self._requests

    def _handler(self, name: str) -> Callable[[Any], Awaitable[Any]]:
        async def handle(params: Any) -> Any:
            try:
                return await getattr(await self._load(), name)(params)
            except UsageError as error:
                raise JsonRpcInvalidParams(str(error)) from None
            except DeskmateError as error:
                raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from None
            except Exception as error:
                _log.exception("deskmate/%s failed", name)
                message = f"Deskmate failed ({error!r}). Its log has the details."
                raise JsonRpcInternalError(message) from None

        return handle


def serve() -> None:
    # Whatever else prints, in Python or in native code, now goes to the editor's log.
    protocol_out = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    logging.basicConfig(level=logging.WARNING)
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # it logs whole messages, code and all
    server = Server()
    server.editor.start_io(stdout=protocol_out)
    sys.exit(0 if server.editor.protocol.was_shut_down else 1)
