"""Divides the model's window."""

from dataclasses import dataclass
from typing import Self

from deskmate.model.profile import Limits

_CONTEXTS_OF_HISTORY = 7
_INSTRUCTIONS = 250


@dataclass(frozen=True)
class TokenBudget:
    """In the model's tokens."""

    prompt: int
    reply: int
    """What is kept free for it."""
    context: int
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
    def of(cls, window: int, limits: Limits) -> Self:
        reply, context = min(limits.reply, window // 4), limits.context
        prompt = window - reply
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
