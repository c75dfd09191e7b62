"""A language server that reports unasked. It objects to WRONG, stops at DIE and hangs at HANG."""

import os
import time

from lsprotocol import types
from pygls.lsp.server import LanguageServer

server = LanguageServer("strict", "1")


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def opened(params):
    document = params.text_document
    if "DIE" in document.text:
        os._exit(1)
    if "HANG" in document.text:
        time.sleep(600)
    found = [
        types.Diagnostic(types.Range(types.Position(row, 0), types.Position(row, 5)), "It is wrong")
        for row, line in enumerate(document.text.split("\n"))
        if "WRONG" in line
    ]
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(document.uri, found))


server.start_io()
