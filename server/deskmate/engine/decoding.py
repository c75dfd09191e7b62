"""The decode loop."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from deskmate.engine.constraint import Constraint
from deskmate.engine.context import Context
from deskmate.engine.messages import Evaluating, Finished, Generate, Speed, Text
from deskmate.engine.sampler import Sampler
from deskmate.engine.text_stream import TextStream
from deskmate.engine.vocabulary import Vocabulary
from deskmate.errors import PromptTooLongError


def generate(
    vocabulary: Vocabulary, context: Context, request: Generate, interrupted: Callable[[], bool]
) -> Iterator[Evaluating | Text | Finished]:
    prompt = vocabulary.encode_prompt(request.prompt)
    if len(prompt) >= context.window:
        raise PromptTooLongError(
            f"The prompt has {len(prompt)} tokens, and the window holds {context.window}."
        )
    free_start = not request.grammar or request.trigger
    heals = request.heal and free_start and len(prompt) > 1 and vocabulary.pieces[prompt[-1]]
    constraint = Constraint(vocabulary, request, vocabulary.pieces[prompt.pop()] if heals else b"")

    # The last token is always evaluated, because its logits are not kept.
    shared = _shared_length(context.tokens, prompt[:-1])
    if shared < len(context.tokens):
        context.keep(shared)
    cached = len(context.tokens)
    for start in range(cached, len(prompt), context.batch):
        yield Evaluating(start - cached, len(prompt) - cached)
        logits = context.evaluate(prompt[start : start + context.batch], interrupted)

    sampler, stream = Sampler(request.sampling), TextStream(request.stop)
    limit = min(request.sampling.max_tokens, context.window - len(prompt))
    count = 0
    reason: Literal["stop", "length"] = "stop"
    while (token := sampler.choose(logits, constraint.allowed())) not in vocabulary.endings:
        tokens, data = constraint.accept(token)
        count += len(tokens)
        if text := stream.feed(data):
            yield Text(text)
        if stream.stopped or constraint.complete:
            break
        if count >= limit:
            reason = "length"
            break
        for start in range(0, len(tokens), context.batch):
            logits = context.evaluate(tokens[start : start + context.batch], interrupted)
    if text := stream.flush():
        yield Text(text)
    yield Finished(reason, len(prompt), cached, count)


def measure(
    context: Context, prompt_tokens: int, output_tokens: int, interrupted: Callable[[], bool]
) -> Speed:
    """Times one batch and some single tokens, at the cost of the cache."""
    context.keep(0)
    context.evaluate([0], interrupted)  # pages the weights in
    started = time.perf_counter()
    context.evaluate(range(prompt_tokens), interrupted)
    evaluated = time.perf_counter()
    for token in range(output_tokens):
        context.evaluate([token], interrupted)
    finished = time.perf_counter()
    context.keep(0)
    return Speed(prompt_tokens / (evaluated - started), output_tokens / (finished - evaluated))


def _shared_length(left: Sequence[int], right: Sequence[int]) -> int:
    pairs = zip(left, right, strict=False)
    return next((i for i, (a, b) in enumerate(pairs) if a != b), min(len(left), len(right)))
