"""The chat model that runs in our own engine."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import Any, Self

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun
from langchain_core.messages import BaseMessage
from langchain_core.messages.tool import ToolCallChunk
from langchain_core.outputs import ChatGenerationChunk
from pydantic import Field

from deskmate.engine import messages as engine
from deskmate.engine.client import EngineClient
from deskmate.model.call_formats import OPEN, TRIGGER
from deskmate.model.chat import ChatModel, ToolSchema, broken_call, chunk, usage, whole_call
from deskmate.model.reply_filter import ReplyFilter
from deskmate.model.template import ChatTemplate
from deskmate.model.tokens import PATTERNS, tiktoken_counter

_PLAIN_START = r"start: /[^<{\[\s](.|\n)*/"


class LocalChatModel(ChatModel):
    notices: tuple[str, ...] = ()
    """What the user should know of how it was loaded."""
    client: EngineClient = Field(exclude=True)
    template: ChatTemplate = Field(exclude=True)
    counter: Callable[[str], int] = Field(exclude=True)

    @classmethod
    async def start(cls, client: EngineClient, file: Path, sampling: engine.Sampling) -> Self:
        """Returns once the engine has loaded the model."""
        about: engine.Description = await client.request(engine.Describe())
        if about.pre_tokenizer in PATTERNS:
            pieces = await client.request(engine.ListPieces())
            counter = await asyncio.to_thread(
                tiktoken_counter, about.pre_tokenizer, pieces, about.chat.markers
            )
        else:

            def counter(prompt: str) -> int:
                return len(client.ask(engine.Tokenize(prompt)))

        template = ChatTemplate(about.chat)
        return cls(
            model=file.stem,
            device=about.device,
            window=about.window,
            prompt_speed=about.prompt_speed,
            sampling=sampling,
            client=client,
            template=template,
            knows_tools=template.calls.in_template,
            parameters=about.parameters,
            counter=counter,
            notices=about.notices,
        )

    @property
    def _llm_type(self) -> str:
        return "deskmate-local"

    def get_num_tokens(self, text: str) -> int:
        return self.counter(self.template.escape(text))

    def count_prompt(self, messages: Sequence[BaseMessage], tools: Sequence[ToolSchema]) -> int:
        return self.counter(self.template.render(messages, tools))

    async def prepare(self, messages: list[BaseMessage], **options: Any) -> None:
        request, _ = self._request(messages, [], options.get("tools") or [], options)
        await self.client.request(engine.Prepare(request.prompt, request.lane))

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        tools: list[ToolSchema] = kwargs.get("tools") or []
        request, opening = self._request(messages, stop or [], tools, kwargs)
        yield chunk(response_metadata={"prompt": request.prompt.replace(engine.ESCAPE, "")})
        reply = ReplyFilter([tool["function"]["name"] for tool in tools])
        async with contextlib.aclosing(self.client.stream(request)) as events:
            async for event in events:
                match event:
                    case engine.Evaluating(done, total):
                        yield chunk(response_metadata={"evaluated": [done / total]})
                    case engine.Text(piece):
                        text, opening = reply.feed(opening + piece), ""
                        if text:
                            yield chunk(text)
                    case engine.Finished(reason, prompt, cached, output):
                        yield chunk(
                            reply.feed(opening) + reply.flush(),
                            tool_call_chunks=self._calls(reply, tools),
                            usage_metadata=usage(prompt, cached, output),
                            response_metadata={"finish_reason": "length", "is_looping": True}
                            if reason == "loop"
                            else {"finish_reason": reason},
                            chunk_position="last",
                        )

    def _request(
        self,
        messages: list[BaseMessage],
        stop: list[str],
        tools: list[ToolSchema],
        options: dict[str, Any],
    ) -> tuple[engine.Generate, str]:
        """The request, and the start of the reply that its prompt already holds."""
        opening = options.get("reply_start") or ""
        prompt = self.template.render(messages, tools, opening)
        choice = options.get("tool_choice", "auto")
        grammar, trigger = None, None
        stop = [*stop, options.get("reply_end") or ""]
        if tools and choice == "none":
            grammar, stop = None if opening else _PLAIN_START, [*stop, OPEN]
        elif tools and choice == "auto":
            grammar, trigger = self.template.calls.grammar(tools), TRIGGER
        elif tools:
            named = [tool for tool in tools if tool["function"]["name"] == choice]
            grammar = self.template.calls.grammar(named or tools)
            prompt, opening = prompt + OPEN, opening + OPEN
        request = engine.Generate(
            prompt,
            self._sampling_for(options),
            tuple(stop),
            grammar,
            trigger,
            heal=bool(opening),
            drafts=options.get("drafts", bool(tools) and choice != "none"),
            lane=options.get("lane"),
            background=options.get("background", False),
        )
        return request, opening

    def _calls(self, reply: ReplyFilter, tools: list[ToolSchema]) -> list[ToolCallChunk]:
        if not reply.markup:
            return []
        try:
            return [whole_call(*self.template.calls.parse(reply.call_text, tools))]
        except ValueError:
            return [broken_call(reply.markup)]
