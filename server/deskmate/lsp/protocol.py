"""pygls's protocol, with our own documents, and with a reply to every request."""

import json
from collections.abc import Generator
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCRequestMessage,
    LanguageServerProtocol,
    lsp_method,
)

from deskmate.lsp.documents import Documents
from deskmate.uris import path_of


class Protocol(LanguageServerProtocol):
    def __init__(self, *args: Any) -> None:
        self.documents, self.was_shut_down = Documents(), False
        super().__init__(*args)

    def structure_message(self, data: dict[str, Any]) -> Any:
        method = data.get("method")
        is_named = isinstance(data.get("id"), int | str | None) and isinstance(method, str | None)
        if data.get("jsonrpc") != self.VERSION or not is_named:
            return data
        if isinstance(method, str) and method.startswith("deskmate/"):
            # Our handlers validate their own parameters, and want them as plain JSON.
            if "id" in data:
                return JsonRPCRequestMessage(data["id"], method, self.VERSION, data.get("params"))
            return JsonRPCNotification(method, self.VERSION, data.get("params"))
        try:
            return super().structure_message(data)
        except JsonRpcException:
            fault = JsonRpcInvalidParams(f"The message about {method or 'a request'} is malformed.")
            if "id" in data and "method" in data:
                self._refuse(data["id"], fault.message, fault.code)
            elif "id" in data:  # an answer of the editor's, which one of our handlers waits for
                return types.ResponseErrorMessage(data["id"], fault.to_response_error())
            raise

    def handle_message(self, message: Any) -> None:
        if not hasattr(message, "jsonrpc"):
            fields = message if isinstance(message, dict) else {}
            known = fields.get("id") if isinstance(fields.get("id"), int | str) else None
            self._refuse(known, str(fields.get("refusal", "The message is not JSON-RPC 2.0.")))
        elif self.was_shut_down and hasattr(message, "id") and hasattr(message, "method"):
            self._refuse(message.id, "The server is shutting down.")
        else:
            super().handle_message(message)

    def refuse_unparsed(self) -> None:
        self._refuse(None, "The message is not JSON.", types.ErrorCodes.ParseError)

    def _refuse(
        self, request_id: int | str | None, why: str, code: int = types.ErrorCodes.InvalidRequest
    ) -> None:
        """pygls has no public way to answer a message that reaches no handler."""
        error = {"code": code, "message": why}
        body = json.dumps({"jsonrpc": self.VERSION, "id": request_id, "error": error}).encode()
        if self.writer:
            self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    @lsp_method(types.SHUTDOWN)
    def lsp_shutdown(self, *args: Any) -> Generator[Any, Any, None]:
        yield from super().lsp_shutdown(*args)
        self.was_shut_down = True

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(
        self, params: types.InitializeParams
    ) -> Generator[Any, Any, types.InitializeResult]:
        result = yield from super().lsp_initialize(params)
        encoding = result.capabilities.position_encoding or types.PositionEncodingKind.Utf16
        self.documents.encoding = types.PositionEncodingKind(encoding).value
        uris = [folder.uri for folder in params.workspace_folders or ()]
        paths = map(path_of, uris or [self.workspace.root_uri or ""])
        self.documents.folders = [path for path in paths if path]
        return result

    @lsp_method(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def lsp_workspace__did_change_workspace_folders(
        self, params: types.DidChangeWorkspaceFoldersParams
    ) -> None:
        removed = [path_of(folder.uri) for folder in params.event.removed]
        added = [path for folder in params.event.added if (path := path_of(folder.uri))]
        self.documents.folders = [f for f in self.documents.folders if f not in removed] + added

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        self.documents.open(params.text_document)

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        self.documents.change(params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self.documents.close(params.text_document.uri)
