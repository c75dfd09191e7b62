"""The decode loop."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

from deskmate.engine.constraint import Constraint
from deskmate.engine.context import Context, Interrupted, shared_length
from deskmate.engine.drafting import BatchCosts, Stepper
from deskmate.engine.messages import Evaluating, Finished, Generate, Prepare, Speed, Text
from deskmate.engine.prefixes import Prefixes
from deskmate.engine.sampler import Logits, Sampler
from deskmate.engine.text_stream import TextStream
from deskmate.engine.vocabulary import Vocabulary
from deskmate.errors import PromptTooLongError

_CHECKPOINT_EVERY = 1024
_UNSURE_END = 16  # tokens at a prompt's end that the next one may well spell otherwise
_LOOP, _LONGEST_ROUND = 160, 40  # tokens


@dataclass(frozen=True)
class Decoder:
    vocabulary: Vocabulary
    context: Context
    prefixes: Prefixes
    costs: BatchCosts

    def generate(
        self, request: Generate, interrupted: Interrupted
    ) -> Iterator[Evaluating | Text | Finished]:
        vocabulary, context = self.vocabulary, self.context
        prompt = self._encode(request.prompt)
        free_start = not request.grammar or request.trigger
        heals = request.heal and free_start and prompt[1:] and not vocabulary.is_marker(prompt[-1])
        owed = vocabulary.pieces[prompt.pop()] if heals else b""
        constraint = Constraint(vocabulary, request, owed)
        said, begun = constraint.forced()
        asked, prompt = len(prompt), prompt + said
        if len(prompt) >= context.window:
            raise self._too_long(len(prompt))

        self.prefixes.start(prompt[:-1], request.lane)  # the last token's logits are not kept
        cached = len(context.tokens)
        for start, end in self._batches(prompt, context.batch):
            yield Evaluating(start - cached, len(prompt) - cached)
            logits = self._read(prompt, start, end, interrupted)

        sampler, stream = Sampler(request.sampling), TextStream(request.stop)
        limit = min(request.sampling.max_tokens, context.window - asked)
        if text := stream.feed(begun):
            yield Text(text)
        reason: Literal["stop", "length", "loop"] = "stop"
        sources = vocabulary.encode_prompt("\n".join(request.sources)) if request.sources else []
        with contextlib.closing(Stepper(context, self.costs, interrupted, sources)) as stepper:
            while not constraint.complete:
                if (token := sampler.choose(logits, constraint.allowed())) in vocabulary.endings:
                    break
                tokens, data = constraint.accept(token)
                said += tokens
                if text := stream.feed(data):
                    yield Text(text)
                if stream.stopped or constraint.complete:
                    break
                if len(said) >= limit or _is_looping(said, prompt):
                    reason = "length" if len(said) >= limit else "loop"
                    break
                drafts = request.drafts and not constraint.awaits_trigger
                logits = stepper.advance(tokens, limit - len(said) - 1 if drafts else 0)
        if text := stream.flush():
            yield Text(text)
        yield Finished(reason, asked, cached, len(said))

    def prepare(self, request: Prepare, successor: Callable[[], str | None]) -> None:
        """Until there is a successor's prompt. A batch that it would need too is finished."""
        prompt = self._encode(request.prompt)[:-2]  # healing may take one, and one gives logits

        @cache
        def needs(later: str) -> int:
            return shared_length(prompt, self.vocabulary.encode_prompt(later))

        def is_useless(middle: int) -> bool:
            return (later := successor()) is not None and needs(later) < middle

        self.prefixes.start(prompt, request.lane)
        for start, end in self._batches(prompt, self.context.batch // 2):
            if successor() is not None:
                return
            self._read(prompt, start, end, partial(is_useless, (start + end + 1) // 2))

    def _encode(self, text: str) -> list[int]:
        prompt = self.vocabulary.encode_prompt(text)
        if len(prompt) >= self.context.window:
            raise self._too_long(len(prompt))
        return prompt

    def _too_long(self, tokens: int) -> PromptTooLongError:
        window = self.context.window
        return PromptTooLongError(f"The prompt has {tokens} tokens, and the window holds {window}.")

    def _batches(self, prompt: Sequence[int], size: int) -> Iterator[tuple[int, int]]:
        first = len(self.context.tokens)
        stops = sorted({first, len(prompt), *(n for n in self._checkpoints(prompt) if n > first)})
        for start, end in itertools.pairwise(stops):
            yield from itertools.pairwise([*range(start, end, size), end])

    def _checkpoints(self, prompt: Sequence[int]) -> set[int]:
        """Where a later prompt is likely to part from this one: at the ends of messages."""
        if self.context.can_rewind:
            return set()
        ends = [n for n, token in enumerate(prompt[:-1], 1) if token in self.vocabulary.endings]
        regular = range(_CHECKPOINT_EVERY, len(prompt), _CHECKPOINT_EVERY)
        return {*ends[:1], *ends[-2:], *regular, len(prompt) - _UNSURE_END}

    def _read(self, prompt: Sequence[int], start: int, end: int, stop: Interrupted) -> Logits:
        logits: Logits = self.context.evaluate(prompt[start:end], stop)[0]
        if end in self._checkpoints(prompt):
            self.context.checkpoint()
        return logits


def _is_looping(said: list[int], prompt: list[int]) -> bool:
    """A small model can go round until its limit, which takes minutes. Copying a table is fine."""
    end, half = said[-_LOOP:], _LOOP // 2
    return (
        len(end) == _LOOP
        and any(end[size:] == end[:-size] for size in range(1, _LONGEST_ROUND + 1))
        and not any(prompt[at : at + half] == end[half:] for at in range(len(prompt)))
    )


def measure(
    context: Context, prompt_tokens: int, output_tokens: int, interrupted: Interrupted
) -> Speed:
    """Times one batch and some single tokens, at the cost of the cache."""
    context.keep(0)
    started = time.perf_counter()
    context.evaluate(range(prompt_tokens), interrupted)
    evaluated = time.perf_counter()
    for token in range(output_tokens):
        context.evaluate([token], interrupted)
    finished = time.perf_counter()
    context.keep(0)
    return Speed(prompt_tokens / (evaluated - started), output_tokens / (finished - evaluated))
