"""Records a turn through LangChain's callbacks, for /trace."""

import json
import time
from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, convert_to_openai_messages
from langchain_core.outputs import LLMResult

from deskmate.edits.reply import fenced


@dataclass
class _Event:
    title: str
    started: float
    given: str
    result: str = ""
    first_text: float | None = None
    ended: float | None = None
    cost: str = ""


class Trace(BaseCallbackHandler):
    run_inline = True  # else each token would cost a hop to another thread

    def __init__(self) -> None:
        self.route = "none was reached"
        self.fault = ""
        self._started = time.monotonic()
        self._events: dict[UUID, _Event] = {}

    def own_step(self, tool: str, arguments: dict[str, Any], began: float | None) -> None:
        event = _Event(f"`{tool}`, by the server", self._now(), _json(arguments))
        if began is not None:
            event.started, event.ended = began - self._started, event.started
        self._events[uuid4()] = event

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **more: Any
    ) -> None:
        """As an endpoint gets them. Our own engine then tells the text that it rendered."""
        request = {"messages": convert_to_openai_messages(messages[0])}
        if tools := more["invocation_params"].get("tools"):
            request["tools"] = tools
        self._events[run_id] = _Event("Model call", self._now(), _json(request, indent=1))

    def on_llm_new_token(self, token: Any, *, run_id: UUID, **more: Any) -> None:
        event, message = self._events[run_id], more["chunk"].message
        event.given = message.response_metadata.get("prompt", event.given)
        if message.text or message.tool_call_chunks:
            event.first_text = event.first_text or self._now()
        event.result += message.text + "".join(
            f"\n→ {call['name']} {call['args']}" for call in message.tool_call_chunks
        )
        if usage := message.usage_metadata:
            cached = usage.get("input_token_details", {}).get("cache_read", 0)
            event.cost = (
                f"{usage['input_tokens']} prompt tokens ({cached} cached) and "
                f"{usage['output_tokens']} of output. "
            )

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        self._events[run_id].ended = self._now()

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **more: Any) -> None:
        title = f"`{serialized['name']}`, called by the model"
        self._events[run_id] = _Event(title, self._now(), _json(more.get("inputs") or {}))

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        self._events[run_id].ended, self._events[run_id].result = self._now(), output.text

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._events[run_id].ended, self._events[run_id].result = self._now(), str(error)

    def markdown(self, ending: str) -> str:
        blocks = [f"Route: {self.route}. It took {self._now():.2f} s, and ended as `{ending}`."]
        blocks += [fenced(self.fault)] * bool(self.fault)
        for number, event in enumerate(self._events.values(), 1):
            times = [f"At {event.started:.2f} s"]
            if event.first_text:
                times.append(f"first token after {event.first_text - event.started:.2f} s")
            if event.ended:
                times.append(f"done after {event.ended - event.started:.2f} s")
            blocks += [f"### {number}. {event.title}", f"{event.cost}{', '.join(times)}."]
            blocks += [
                fenced(event.given),
                *(["Result:", fenced(event.result)] * bool(event.result)),
            ]
        return "\n\n".join(blocks).encode(errors="replace").decode()

    def _now(self) -> float:
        return time.monotonic() - self._started


def _json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
