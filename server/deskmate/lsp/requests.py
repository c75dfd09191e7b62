"""Our own methods. Importing this loads LangChain, so the server does it on first use."""

import asyncio
from typing import Any, TypeVar

from pydantic import ValidationError

from deskmate.assistant import indexing, past
from deskmate.assistant.assistant import Assistant
from deskmate.assistant.turn import Status, Wire
from deskmate.errors import UsageError
from deskmate.folders import Folders
from deskmate.lsp.editor import Editor
from deskmate.lsp.params import ChatParams, SearchParams, ThreadParams, WorkspaceParams
from deskmate.lsp.streaming import Stream
from deskmate.model.backend import Backend

Params = TypeVar("Params", bound=Wire)


class Requests:
    def __init__(self, editor: Editor) -> None:
        self._editor, self._documents = editor, editor.documents
        self._folders = Folders.from_environment()
        self._assistant = Assistant(self._folders, Backend(self._folders), self._report)

    def _report(self, status: Status) -> None:
        self._editor.protocol.notify("deskmate/status", status.to_json())

    async def chat(self, raw: Any) -> dict[str, Any]:
        params = _parse(ChatParams, raw)
        scope, question = params.scope(self._documents), params.question(self._documents)
        with Stream(self._editor, params.partial_result_token, params.work_done_token) as stream:
            return (await self._assistant.ask(scope, question, stream)).to_json()

    async def search(self, raw: Any) -> dict[str, Any]:
        params = _parse(SearchParams, raw)
        scope = params.scope(self._documents)
        with Stream(self._editor, bar=params.work_done_token) as stream:
            hits = await indexing.search(
                scope, self._folders, params.query, params.limit, stream.progress
            )
        return {"hits": [hit.to_json() for hit in hits]}

    async def threads(self, raw: Any) -> dict[str, Any]:
        root = _parse(WorkspaceParams, raw).scope(self._documents).root
        threads = await asyncio.to_thread(past.list_threads, self._folders, root)
        return {"threads": [thread.model_dump() for thread in threads]}

    async def thread(self, raw: Any) -> dict[str, Any]:
        params = _parse(ThreadParams, raw)
        root = params.scope(self._documents).root
        turns = await asyncio.to_thread(past.read_thread, self._folders, root, params.thread)
        return {"turns": [turn.to_json() for turn in turns]}


def _parse(shape: type[Params], raw: Any) -> Params:
    try:
        return shape.model_validate(raw or {})
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "params"
        raise UsageError(f"`{place}` is wrong: {first['msg']}.") from None
