"""Streams chat completions."""

import codecs
import json
from collections.abc import AsyncIterator, Sequence
from typing import Any, Self

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun
from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGenerationChunk
from openai.types import CompletionUsage

from deskmate.engine.messages import Sampling
from deskmate.errors import ToolsUnsupportedError
from deskmate.model.chat import ChatModel, ToolSchema, broken_call, chunk, usage
from deskmate.model.endpoint.calls import StreamedCalls
from deskmate.model.endpoint.connection import Connection
from deskmate.model.endpoint.discovery import discover
from deskmate.model.endpoint.estimate import at_least, at_most
from deskmate.model.reply_filter import ReplyFilter

UNTOLD_WINDOW = 4096
"""Ollama's smallest default, and Ollama cuts a longer prompt without saying so."""

_TOKENS_PER_MESSAGE, _TOKENS_FOR_TOOL_INSTRUCTIONS = 8, 120
_SMALLEST_REAL_WINDOW = 256


class EndpointChatModel(ChatModel):
    connection: Connection
    extra_body: dict[str, Any]
    window_is_known: bool

    @classmethod
    async def connect(
        cls, connection: Connection, name: str | None, window: int | None, sampling: Sampling
    ) -> Self:
        served = await discover(connection, name)
        windows = [size for size in (served.window, window) if size]
        return cls(
            model=served.model,
            device=f"code is sent to {connection.host}",
            window=min(windows, default=UNTOLD_WINDOW),
            window_is_known=bool(served.window),
            sampling=sampling,
            connection=connection,
            extra_body=served.extra_body,
        )

    @property
    def _llm_type(self) -> str:
        return "deskmate-endpoint"

    def get_num_tokens(self, text: str) -> int:
        return at_most(text)

    def count_prompt(self, messages: Sequence[BaseMessage], tools: Sequence[ToolSchema]) -> int:
        entries = convert_to_openai_messages(messages)
        texts = [f"{entry['content']}{entry.get('tool_calls', '')}" for entry in entries]
        # A schema's quotes and braces merge well in every vocabulary.
        schemas = _TOKENS_FOR_TOOL_INSTRUCTIONS + len(json.dumps(tools)) // 3 if tools else 0
        return schemas + sum(at_most(text) + _TOKENS_PER_MESSAGE for text in texts)

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        try:
            async for piece in self._complete(messages, stop, kwargs):
                yield piece
        except ToolsUnsupportedError:
            self.knows_tools = False  # the caller chooses its profile again
            raise

    async def _complete(
        self, messages: list[BaseMessage], stop: list[str] | None, options: dict[str, Any]
    ) -> AsyncIterator[ChatGenerationChunk]:
        reply = ReplyFilter([tool["function"]["name"] for tool in options.get("tools") or ()])
        # JSON spells an emoji as two halves, and a server may send them apart.
        whole = codecs.getincrementaldecoder("utf-16-le")(errors="replace")
        calls, counts, finish = StreamedCalls(), None, None
        async with self.connection.client() as client:
            stream = await client.chat.completions.create(
                stream=True, **self._request(messages, stop, options)
            )
            async for event in stream:
                counts = event.usage or counts
                for choice in event.choices or ():
                    finish = choice.finish_reason or finish
                    if not choice.delta:
                        continue
                    for piece in choice.delta.tool_calls or ():
                        calls.add(piece)
                    if text := reply.feed(whole.decode(_utf16(choice.delta.content))):
                        yield chunk(text)
        if finish in (None, "abort", "error", "content_filter"):
            raise self.connection.cut_off()
        details = counts and counts.prompt_tokens_details
        yield chunk(
            reply.flush(),
            tool_call_chunks=calls.finish()
            or ([broken_call(reply.markup)] if reply.markup else []),
            usage_metadata=counts
            and usage(
                counts.prompt_tokens or 0,
                (details and details.cached_tokens) or 0,
                counts.completion_tokens or 0,
            ),
            response_metadata={
                "finish_reason": finish,
                "notices": self._check_cut(messages, counts),
            },
            chunk_position="last",
        )

    def _request(
        self, messages: list[BaseMessage], stop: list[str] | None, options: dict[str, Any]
    ) -> dict[str, Any]:
        request = {
            "model": self.model,
            "messages": convert_to_openai_messages(messages),
            "stream_options": {"include_usage": True},
            "extra_body": self.extra_body,
            "stop": stop or None,
            **vars(self._sampling_for(options)),
        }
        choice = options.get("tool_choice", "auto")
        # Not every server honours tool_choice "none", but none calls a tool that it was not given.
        if options.get("tools") and choice != "none" and self.knows_tools:
            named = [tool for tool in options["tools"] if tool["function"]["name"] == choice]
            request["tools"] = named or options["tools"]
            request["tool_choice"] = None if choice == "auto" else "required"
        return {name: value for name, value in request.items() if value is not None}

    def _check_cut(self, messages: list[BaseMessage], counts: CompletionUsage | None) -> list[str]:
        """A server that drops part of a prompt gives itself away by counting too few tokens."""
        read = (counts and counts.prompt_tokens) or 0
        if not _SMALLEST_REAL_WINDOW <= read < sum(at_least(m.text) for m in messages) * 0.9:
            return []
        self.window = min(self.window, max(read, 2048))
        return [
            f"The server read only {read} tokens, so it has cut the prompt. Raise its context "
            f"size; until then prompts are fitted to {self.window} tokens."
        ]


def _utf16(content: Any) -> bytes:
    """`content` is text, or a list of parts."""
    text = AIMessage(content).text if isinstance(content, list) else content or ""
    return text.encode("utf-16-le", "surrogatepass")
