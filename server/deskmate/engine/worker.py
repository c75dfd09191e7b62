"""Runs one job at a time on the model."""

import traceback
from functools import partial

from deskmate.engine.context import InterruptedWorkError
from deskmate.engine.decoding import generate, measure
from deskmate.engine.jobs import Job, JobQueue
from deskmate.engine.loading import LoadedModel
from deskmate.engine.messages import Measure
from deskmate.errors import DeskmateError


def run_job(model: LoadedModel, job: Job, queue: JobQueue) -> None:
    interrupted = partial(queue.must_stop, job)
    # Background work starts again after giving way, so nothing of it is sent until it is whole.
    held: list[object] = []
    send = held.append if job.background else job.send
    try:
        if isinstance(job.request, Measure):
            send(measure(model.context, model.context.batch, 16, interrupted))
        else:
            for event in generate(model.vocabulary, model.context, job.request, interrupted):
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
