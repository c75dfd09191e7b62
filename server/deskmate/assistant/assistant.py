"""Runs turns one at a time, in the order in which they were asked."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from deskmate.assistant.budget import Shares
from deskmate.assistant.desk import Desk
from deskmate.assistant.dispatch import command_in, dispatch
from deskmate.assistant.indexing import Indexes
from deskmate.assistant.outcome import Outcome
from deskmate.assistant.proposals import Pending, PendingProposals
from deskmate.assistant.transcript import Transcript
from deskmate.assistant.turn import Ending, Listener, Question, Scope, Status, Turn
from deskmate.errors import DeskmateError, UsageError
from deskmate.folders import Folders
from deskmate.model.backend import Backend
from deskmate.settings import load_settings
from deskmate_memory.database import StoreError
from deskmate_memory.threads import Threads

MAX_QUESTION_CHARACTERS = 1_000_000
_INDEXING_SECONDS = 20


class Assistant:
    def __init__(
        self, folders: Folders, backend: Backend, indexes: Indexes, report: Callable[[Status], None]
    ) -> None:
        self._indexes = indexes
        self._folders, self._backend, self._report = folders, backend, report
        self._one_at_a_time = asyncio.Lock()
        self._status = Status(state="idle")
        self.pending = PendingProposals()

    async def ask(self, scope: Scope, question: Question, listener: Listener) -> Turn:
        question = _checked(question)
        transcript = Transcript(question.thread or Threads.new_name(), question.text, listener)
        listener.thread(transcript.thread)
        async with self._one_at_a_time:
            threads = Threads(self._folders.memory, scope.root)
            try:
                outcome = await self._run(scope, question, threads, transcript)
            except asyncio.CancelledError:
                _store(threads, transcript, Outcome(Ending.CANCELLED))
                self._set(state="ready" if self._status.model else "idle")
                raise
            except Exception as error:
                if transcript.answer:
                    _store(threads, transcript, Outcome(Ending.FAILED))
                is_fault = not isinstance(error, UsageError) or not self._status.model
                self._set(state="error" if is_fault else "ready", message=str(error))
                if isinstance(error, StoreError):
                    raise DeskmateError(str(error)) from None
                raise
            await asyncio.to_thread(_store, threads, transcript, outcome)
            self._set(state="ready", tokens_per_second=transcript.tokens_per_second)
        if outcome.proposal:
            self.pending.add(Pending(outcome.proposal, scope.root, threads))
        return transcript.turn(outcome)

    async def _run(
        self, scope: Scope, question: Question, threads: Threads, transcript: Transcript
    ) -> Outcome:
        # Read for each turn, so that a mended setting needs no restart.
        settings = load_settings(self._folders.settings)
        with self._indexes.searcher(scope, transcript.progress, _INDEXING_SECONDS) as searcher:
            recent = await asyncio.to_thread(threads.recent, transcript.thread)
            warm = self._status.state == "ready"
            self._set(state="busy" if warm else "loading", endpoint=settings.endpoint or "")
            model = await self._backend.open(settings, transcript)
            self._set(state="busy", model=model.model, device=model.device)
            shares = Shares.of(model, settings)
            desk = Desk(question, settings, model, shares, searcher, threads, recent, transcript)
            try:
                return await dispatch(desk)
            finally:
                await asyncio.to_thread(desk.note_versions)

    def _set(self, **fields: object) -> None:
        known = {name: value for name, value in fields.items() if value is not None}
        self._status = self._status.model_copy(update={"message": "", **known})
        self._report(self._status)


def _checked(question: Question) -> Question:
    if not question.text.strip():
        raise UsageError("The question is empty.")
    if len(question.text) > MAX_QUESTION_CHARACTERS:
        raise UsageError(f"The question is over {MAX_QUESTION_CHARACTERS:,} characters long.")
    command_in(question.text.strip())  # a misspelt command is refused before a model loads
    # JSON and command lines can both carry half a surrogate pair, which nothing can encode.
    text, thread = (
        t.encode(errors="replace").decode() for t in (question.text, question.thread or "")
    )
    return replace(question, text=text.strip(), thread=thread)


def _store(threads: Threads, transcript: Transcript, outcome: Outcome) -> None:
    try:
        threads.append(transcript.thread, transcript.stored(outcome), outcome.cut, outcome.key)
    except StoreError as error:
        transcript.notice(f"This turn was not saved. {error}")
