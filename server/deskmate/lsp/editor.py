"""The editor, as the handlers see it."""

import asyncio
import contextlib
import logging
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from deskmate import __version__
from deskmate.lsp.documents import Documents
from deskmate.lsp.protocol import Protocol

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

    async def confirm(self, question: str, yes: str) -> bool:
        """Silence, dismissal and an error all mean no."""
        actions = [types.MessageActionItem(yes), types.MessageActionItem("Cancel")]
        params = types.ShowMessageRequestParams(types.MessageType.Info, question, actions)
        with contextlib.suppress(JsonRpcException, TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                choice = await self.window_show_message_request_async(params)
            return choice is not None and choice.title == yes
        return False

    def report_server_error(self, error: Exception, source: Any) -> None:
        """The request has its own error reply, so pygls's pop-up would only repeat it."""
        if not isinstance(error, JsonRpcException):
            logging.getLogger(__name__).warning("A message was dropped: %s", type(error).__name__)
