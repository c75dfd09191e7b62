"""A completion model at work."""

import codecs
import contextlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from deskmate.engine import messages
from deskmate.engine.address import Address
from deskmate.engine.context import Context, Interrupted, InterruptedWorkError, shared_length
from deskmate.engine.decoding import measure
from deskmate.engine.drafting import BatchCosts, Stepper
from deskmate.engine.healing import Chooser
from deskmate.engine.infill_prompt import InfillPrompts
from deskmate.engine.jobs import Job, JobQueue
from deskmate.engine.loading import load, second_context
from deskmate.engine.sampler import Logits
from deskmate.engine.sharing import Cores
from deskmate.errors import CannotFillError

_CPU_BATCH = 32  # so much is lost when a keystroke interrupts reading ahead


class InfillWorker:
    """It has two caches, so that a new prompt can be read while the old one still serves."""

    def __init__(self, config: messages.EngineConfig, address: Address) -> None:
        model = load(config, address.crashes)
        self._vocabulary = vocabulary = model.vocabulary
        if not vocabulary.infill:
            raise CannotFillError(f"{Path(config.model).name} has no fill-in-the-middle tokens.")
        self._contexts = [model.context, second_context(model)]
        """The one that served last comes first."""
        self._batch = model.context.batch if model.plan.layers else _CPU_BATCH
        self._prompts = InfillPrompts(vocabulary, model.context.window - 2 * messages.LONGEST_FILL)
        self._chooser, self._cores = Chooser(vocabulary.pieces), Cores(address.stem.parent)
        speed = measure(model.context, _CPU_BATCH, 2, lambda: False)
        self._costs = BatchCosts(speed)
        self._description = messages.Description(
            vocabulary.chat, None, model.context.window, model.device, speed.prompt, model.notices
        )

    def look_up(self, request: messages.Question) -> object:
        return self._description if isinstance(request, messages.Describe) else True

    def rest(self) -> None:
        """Nothing of it goes to disk."""

    def run(self, job: Job, queue: JobQueue) -> Iterator[object]:
        request = job.request
        if isinstance(request, messages.ReadAhead):
            self._read_ahead(request, lambda: queue.must_stop(job))
            yield True
            return
        assert isinstance(request, messages.Fill)
        try:
            yield from self._fill(request.gap, job, queue)
        except InterruptedWorkError:  # only the latest keystroke counts, in whichever editor
            yield messages.Finished("length", 0, 0, 0)

    def _read_ahead(self, request: messages.ReadAhead, interrupted: Interrupted) -> None:
        steady, typed = self._prompts.tokens(request.gap)
        context = self._nearest(steady)
        if request.spares_last and shared_length(context.tokens, steady) < len(steady):
            context = self._contexts[1]
        shared = shared_length(context.tokens, steady + typed)
        for end in (*range(shared + self._batch, len(steady), self._batch), len(steady)):
            if end > shared:
                self._cores.let_all_pass(interrupted)
                self._reach(context, steady[:end], interrupted)
        if shared < len(steady):
            self._mark(context)
        if shared < len(steady + typed):
            self._reach(context, steady + typed, interrupted)

    def _fill(self, gap: messages.Gap, job: Job, queue: JobQueue) -> Iterator[object]:
        def interrupted() -> bool:
            self._cores.claim()
            return job.cancelled.is_set() or queue.waiting() is not None

        steady, typed = self._prompts.tokens(gap)
        context, prompt = self._nearest(steady + typed), steady + typed
        self._contexts.sort(key=lambda each: each is not context)
        if (cached := shared_length(context.tokens, prompt)) < len(steady):
            self._read_steady(context, steady, queue)
        unsure = self._chooser.unsure_end(typed)
        if unsure:
            rows = self._reach(context, prompt[:-1], interrupted, unsure)
            is_indented = gap.typed.rpartition("\n")[2].isspace()
            tokens, data, odds = self._chooser.heal(prompt[-unsure:], rows, needs_text=is_indented)
            self._reach(context, prompt[:-unsure] + tokens[:-1], interrupted)
            token = tokens[-1]
        else:
            token, odds = self._chooser.choose(self._reach(context, prompt, interrupted, 1)[0])
            data = self._vocabulary.pieces[token]
        decoder, said = codecs.getincrementaldecoder("utf-8")(errors="replace"), 0
        with contextlib.closing(Stepper(context, self._costs, interrupted)) as stepper:
            while said < messages.LONGEST_FILL and not self._vocabulary.is_marker(token):
                yield messages.Piece(decoder.decode(data), odds)
                said += 1
                token, odds = self._chooser.choose(stepper.advance([token], 8))
                data = self._vocabulary.pieces[token]
        if is_over := said < messages.LONGEST_FILL:
            yield messages.Piece("", odds)
        yield messages.Finished("stop" if is_over else "length", len(prompt), cached, said)

    def _read_steady(self, context: Context, steady: list[int], queue: JobQueue) -> None:
        """The next keystroke will need it too, so a cancel alone does not stop this."""

        @cache
        def needs(later: messages.Gap) -> int:
            return shared_length(steady, self._prompts.tokens(later)[0])

        def is_useless() -> bool:
            self._cores.claim()
            later = (job := queue.waiting()) and job.request
            return isinstance(later, messages.Fill) and needs(later.gap) <= len(context.tokens)

        self._reach(context, steady, is_useless)
        self._mark(context)

    def _nearest(self, prompt: list[int]) -> Context:
        return max(self._contexts, key=lambda each: shared_length(each.tokens, prompt))

    def _mark(self, context: Context) -> None:
        if not context.can_rewind:
            context.checkpoint()

    def _reach(
        self, context: Context, tokens: list[int], interrupted: Interrupted, rows: int = 0
    ) -> Logits:
        """Leaves just these tokens in the cache. Gives the logits after each of the last `rows`."""
        kept = min(shared_length(context.tokens, tokens), len(tokens) - rows)
        if kept < len(context.tokens):
            context.keep(kept)
        while len(tokens) - len(context.tokens) > context.batch:
            start = len(context.tokens)
            end = min(start + context.batch, len(tokens) - max(rows, 1))
            context.evaluate(tokens[start:end], interrupted)
        rest = tokens[len(context.tokens) :]
        return context.evaluate(rest, interrupted, max(rows, 1)) if rest else np.zeros(0, "f")
