"""Does the work that is asked of a loaded model, one job at a time."""

import contextlib
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

import filelock

from deskmate.engine import messages
from deskmate.engine.address import Address
from deskmate.engine.context import InterruptedWorkError
from deskmate.engine.decoding import generate, measure
from deskmate.engine.embedding import Embedder
from deskmate.engine.jobs import Job, JobQueue
from deskmate.engine.loading import load
from deskmate.engine.native import NativeLog
from deskmate.errors import DeskmateError

Interrupted = Callable[[], bool]


class Worker(Protocol):
    def look_up(self, request: messages.Question) -> object:
        """Called from any thread, also during a job."""

    def run(self, request: messages.Work, interrupted: Interrupted) -> Iterator[object]: ...


class ChatWorker:
    def __init__(self, config: messages.EngineConfig, address: Address) -> None:
        self._busy = filelock.FileLock(address.busy)
        self._model = model = load(config, NativeLog())
        with self._busy:
            speed = measure(model.context, min(model.context.batch // 4, 128), 1, lambda: False)
        vocabulary, window = model.vocabulary, model.context.window
        self._description = messages.Description(
            vocabulary.chat, vocabulary.pre_tokenizer, window, model.device, speed.prompt
        )

    def look_up(self, request: messages.Question) -> object:
        match request:
            case messages.Describe():
                return self._description
            case messages.ListPieces():
                return self._model.vocabulary.ordinary_pieces()
            case messages.Tokenize(prompt):
                return self._model.vocabulary.encode_prompt(prompt)

    def run(self, request: messages.Work, interrupted: Interrupted) -> Iterator[object]:
        model = self._model
        with self._busy:
            if isinstance(request, messages.Generate):
                yield from generate(model.vocabulary, model.context, request, interrupted)
            else:
                yield measure(model.context, model.context.batch, 16, interrupted)


class EmbeddingWorker:
    def __init__(self, config: messages.EngineConfig, address: Address) -> None:
        self._embedder, self._folder = Embedder(config, NativeLog()), address.stem.parent

    def look_up(self, request: messages.Question) -> object:
        raise DeskmateError("An embedding model does not generate text. Choose a chat model.")

    def run(self, request: messages.Work, interrupted: Interrupted) -> Iterator[object]:
        assert isinstance(request, messages.Embed)
        vectors, pending = [], self._embedder.embed(request.texts)
        for _ in request.texts:
            while request.background and self._a_chat_model_is_busy() and not interrupted():
                time.sleep(0.05)
            if interrupted():
                raise InterruptedWorkError
            vectors.append(next(pending).tolist())
        yield vectors

    def _a_chat_model_is_busy(self) -> bool:
        with contextlib.suppress(filelock.Timeout):
            for file in self._folder.glob("*.busy"):
                with filelock.FileLock(file, timeout=0):
                    pass
            return False
        return True


def run_job(worker: Worker, job: Job, queue: JobQueue) -> None:
    # Background work starts again after giving way, so nothing of it is sent until it is whole.
    held: list[object] = []
    send = held.append if job.request.background else job.send
    try:
        for event in worker.run(job.request, partial(queue.must_stop, job)):
            send(event)
    except InterruptedWorkError:
        if not job.cancelled.is_set():
            queue.add(job)
        return
    except DeskmateError as error:
        send(error)
    except Exception as error:
        traceback.print_exc()
        send(DeskmateError(f"The engine failed on this request ({error!r}). Try again."))
    for item in held:
        job.send(item)
