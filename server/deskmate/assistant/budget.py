"""Divides the model's window."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from langchain_core.messages import AIMessage, BaseMessage

from deskmate.model.chat import ChatModel
from deskmate.settings import Settings

_SECONDS_FOR_CONTEXT = 8
_LEAST_CONTEXT, _MOST_CONTEXT, _UNMEASURED_CONTEXT = 600, 4000, 2000
_CONTEXTS_OF_HISTORY = 7
_INSTRUCTIONS = 250
_TOKENS_PER_MESSAGE = 8


@dataclass(frozen=True)
class Shares:
    """In the model's tokens."""

    prompt: int
    reply: int
    context: int
    """For what is gathered before the first call, and again for each observation."""
    history: int
    notes: int
    """For the workspace's own instructions."""
    facts: int
    summary: int
    recalled: int

    @property
    def usual_history(self) -> int:
        """What earlier turns are left with beside a question and its context."""
        return min(self.history, self.prompt - self.context - self.summary - _INSTRUCTIONS)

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
        prompt = model.window - reply
        return cls(
            prompt,
            reply,
            context,
            history=context * _CONTEXTS_OF_HISTORY,
            notes=min(context, prompt // 6),
            facts=min(context, prompt // 8),
            summary=min(prompt // 10, 250),
            recalled=min(context, prompt // 6),
        )


def count_messages(model: ChatModel, messages: Sequence[BaseMessage]) -> int:
    """Close to what they add to a prompt. The whole prompt is counted exactly before it is sent."""
    texts = [str(message.text) for message in messages]
    texts += [str(m.tool_calls) for m in messages if isinstance(m, AIMessage) and m.tool_calls]
    return _TOKENS_PER_MESSAGE * len(messages) + sum(map(model.get_num_tokens, texts))
