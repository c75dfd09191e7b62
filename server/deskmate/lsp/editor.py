"""The editor, as the handlers see it."""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from deskmate import __version__
from deskmate.lsp.documents import Documents
from deskmate.lsp.protocol import Protocol

RUN, RESOLVE = "deskmate.run", "deskmate.resolve"

_ANSWER_SECONDS = 300


class Editor(LanguageServer):
    protocol: Protocol

    def __init__(self) -> None:
        super().__init__("deskmate", __version__, protocol_cls=Protocol)

    @property
    def documents(self) -> Documents:
        return self.protocol.documents

    @property
    def shows_progress(self) -> bool:
        window = self.client_capabilities.window
        return bool(window and window.work_done_progress)

    @property
    def file_operations(self) -> set[str]:
        """Of `create`, `rename` and `delete`, those that it says it can do."""
        workspace = self.client_capabilities.workspace
        edits = workspace.workspace_edit if workspace else None
        return {
            str(getattr(kind, "value", kind))
            for kind in (edits and edits.resource_operations) or ()
        }

    @property
    def can_save(self) -> bool:
        return self._has("deskmateSave")

    @property
    def can_take_input(self) -> bool:
        return self._has("deskmateInput")

    def _has(self, capability: str) -> bool:
        """Of those that our plugins add to the protocol."""
        told = self.client_capabilities.experimental
        return isinstance(told, dict) and told.get(capability) is True

    def tell(self, message: str, *, is_error: bool = False) -> None:
        kind = types.MessageType.Error if is_error else types.MessageType.Info
        self.window_show_message(types.ShowMessageParams(kind, f"Deskmate: {message}"))

    async def confirm(self, question: str, yes: str) -> bool | None:
        """Dismissal is no. None is silence, or an editor that cannot ask; neither is a yes."""
        # No comes first, because some editors take Enter for the first choice.
        choice = await self.choose(question, ["No", yes])
        return None if choice is None else choice == yes

    async def choose(self, question: str, titles: Sequence[str]) -> str | None:
        """Empty for a dismissal."""
        actions = [types.MessageActionItem(title) for title in titles]
        params = types.ShowMessageRequestParams(types.MessageType.Info, question, actions)
        with contextlib.suppress(JsonRpcException, TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                choice = await self.window_show_message_request_async(params)
            return choice.title if choice else ""
        return None

    async def ask_for_input(self, prompt: str, value: str) -> str:
        with contextlib.suppress(JsonRpcException):
            params = {"prompt": prompt, "value": value}
            text = await self.protocol.send_request_async("deskmate/input", params)
            return text.strip() if isinstance(text, str) else ""
        return ""

    async def show(self, file: Path) -> bool:
        """Asks whatever the editor advertises: Helix can do this and does not say so."""
        return await self._show(types.ShowDocumentParams(file.as_uri(), take_focus=True))

    async def open_quietly(self, uri: str) -> None:
        """Brings a file under sync if the editor will, since it may hold unsaved text for it."""
        window = self.client_capabilities.window
        can_show = window and window.show_document and window.show_document.support
        params = types.ShowDocumentParams(uri, take_focus=False)
        if can_show and not self.documents.find(uri) and await self._show(params):
            deadline = time.monotonic() + 1
            while not self.documents.find(uri) and time.monotonic() < deadline:
                await asyncio.sleep(0.01)

    async def _show(self, params: types.ShowDocumentParams) -> bool:
        with contextlib.suppress(JsonRpcException, TimeoutError):
            async with asyncio.timeout(5):
                result = await self.window_show_document_async(params)
            return bool(result and result.success)
        return False

    def report_server_error(self, error: Exception, source: Any) -> None:
        """The request has its own error reply, so pygls's pop-up would only repeat it."""
        if isinstance(error, json.JSONDecodeError | UnicodeDecodeError | RecursionError):
            self.protocol.refuse_unparsed()
        elif not isinstance(error, JsonRpcException):
            logging.getLogger(__name__).warning("A message was dropped: %s", type(error).__name__)
