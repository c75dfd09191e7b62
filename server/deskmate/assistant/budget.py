"""Divides the model's window."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from langchain_core.messages import AIMessage, BaseMessage

from deskmate.model.chat import ChatModel
from deskmate.settings import Settings

_SECONDS_FOR_CONTEXT = 8
_LEAST_CONTEXT, _MOST_CONTEXT, _UNMEASURED_CONTEXT = 600, 4000, 2000
_CONTEXTS_OF_HISTORY = 5
_TOKENS_PER_MESSAGE = 8


@dataclass(frozen=True)
class Shares:
    """In the model's tokens."""

    prompt: int
    reply: int
    context: int
    """For what is gathered before the first call, and again for each observation."""
    history: int

    @property
    def notes(self) -> int:
        """For the workspace's own instructions."""
        return min(self.context, self.prompt // 6)

    @classmethod
    def of(cls, model: ChatModel, settings: Settings) -> Self:
        """On a slow machine the limit is the user's patience, long before it is the window."""
        reply = min(settings.max_tokens, model.window // 4)
        affordable = _UNMEASURED_CONTEXT
        if model.prompt_speed:
            # In steps, so that noise in the measurement does not change the prompt.
            affordable = int(model.prompt_speed * _SECONDS_FOR_CONTEXT) // 300 * 300
        context = settings.context_tokens or min(max(affordable, _LEAST_CONTEXT), _MOST_CONTEXT)
        context = min(context, model.window // 3)
        return cls(model.window - reply, reply, context, context * _CONTEXTS_OF_HISTORY)


def count_messages(model: ChatModel, messages: Sequence[BaseMessage]) -> int:
    """Close to what they add to a prompt. The whole prompt is counted exactly before it is sent."""
    texts = [str(message.text) for message in messages]
    texts += [str(m.tool_calls) for m in messages if isinstance(m, AIMessage) and m.tool_calls]
    return _TOKENS_PER_MESSAGE * len(messages) + sum(map(model.get_num_tokens, texts))
