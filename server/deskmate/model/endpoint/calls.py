"""Joins the pieces of streamed tool calls."""

import json
from dataclasses import dataclass

from langchain_core.messages.tool import ToolCallChunk
from openai.types.chat.chat_completion_chunk import ChoiceDeltaToolCall

from deskmate.masking.masks import masker
from deskmate.model.chat import broken_call, whole_call


@dataclass
class _Call:
    id: str | None
    name: str = ""
    arguments: str = ""


class StreamedCalls:
    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._by_index: dict[int, _Call] = {}

    def add(self, piece: ChoiceDeltaToolCall) -> None:
        call = self._by_index.get(piece.index)
        # Some servers give every call the index 0.
        if call is None or (piece.id and piece.id != call.id):
            call = self._by_index[piece.index] = _Call(piece.id)
            self._calls.append(call)
        if function := piece.function:
            call.name = call.name or function.name or ""
            given: object = function.arguments or ""
            call.arguments += given if isinstance(given, str) else json.dumps(given)

    def finish(self) -> list[ToolCallChunk]:
        return [_parse(call, index) for index, call in enumerate(self._calls)]


def _parse(call: _Call, index: int) -> ToolCallChunk:
    try:
        arguments = json.loads(call.arguments or "{}")
        json.dumps(arguments, ensure_ascii=False).encode()  # refuses half a surrogate pair
    except ValueError:
        arguments = None
    if call.name and isinstance(arguments, dict):
        return whole_call(call.name, masker().restored(arguments), index)
    return broken_call(call.arguments, index)
