"""A turn's events as /trace shows them, and LangChain's callbacks as events."""

import json
import time
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, convert_to_openai_messages

from deskmate.assistant.turn.events import Began, EventLog, ModelCalled, StepBegun, StepEnded
from deskmate.edits.reply import fenced
from deskmate_tools.spans import encodable


class CallRecorder(BaseCallbackHandler):
    """For one call of the model."""

    run_inline = True  # else each token would cost a hop to another thread

    def __init__(self) -> None:
        self._began, self._prompt, self._reply = time.monotonic(), "", list[str]()
        self._first_token: float | None = None
        self._counts = 0, 0, 0

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], **more: Any
    ) -> None:
        """As an endpoint gets them. Our own engine then tells the text that it rendered."""
        request = {"messages": convert_to_openai_messages(messages[0])}
        if tools := more["invocation_params"].get("tools"):
            request["tools"] = tools
        self._prompt = _json(request, indent=1)

    def on_llm_new_token(self, token: Any, **more: Any) -> None:
        message = more["chunk"].message
        self._prompt = message.response_metadata.get("prompt", self._prompt)
        if message.text or message.tool_call_chunks:
            self._first_token = self._first_token or time.monotonic()
        calls = (f"\n→ {call['name']} {call['args']}" for call in message.tool_call_chunks)
        self._reply += [message.text, *calls]
        if usage := message.usage_metadata:
            cached = usage.get("input_token_details", {}).get("cache_read", 0)
            self._counts = usage["input_tokens"], cached, usage["output_tokens"]

    def event(self) -> ModelCalled:
        times = self._first_token, time.monotonic()
        return ModelCalled(
            self._prompt, "".join(self._reply), *times, *self._counts, at=self._began
        )


def trace_of(log: EventLog, route: str, ending: str, fault: str = "") -> str:
    start, ends = log.of(Began)[0].at, {ended.id: ended for ended in log.of(StepEnded)}
    blocks = [f"Route: {route}. It took {time.monotonic() - start:.2f} s, and ended as `{ending}`."]
    blocks += [fenced(fault)] if fault else []
    happened = (event for event in log.events if isinstance(event, StepBegun | ModelCalled))
    for number, event in enumerate(happened, 1):
        if isinstance(event, StepBegun):
            title = f"`{event.tool}`, {'called by the model' if event.is_call else 'by the server'}"
            end, cost, first = ends.get(event.id), "", None
            given, result, ended = _json(event.arguments), end and end.result, end and end.at
        else:
            title, given, result = "Model call", event.prompt, event.reply
            first, ended = event.first_token, event.ended
            cost = f"{event.prompt_tokens} prompt tokens ({event.cached_tokens} cached) and "
            cost = f"{cost}{event.output_tokens} of output. " if event.prompt_tokens else ""
        times = [f"At {event.at - start:.2f} s"]
        times += [f"first token after {first - event.at:.2f} s"] if first else []
        times += [f"done after {ended - event.at:.2f} s"] if ended else []
        blocks += [f"### {number}. {title}", f"{cost}{', '.join(times)}.", fenced(given)]
        blocks += ["Result:", fenced(result)] if result else []
    return encodable("\n\n".join(blocks))


def _json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
