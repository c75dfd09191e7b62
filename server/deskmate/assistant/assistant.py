"""Runs turns one at a time, in the order in which they were asked."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from deskmate.assistant.budget import Shares
from deskmate.assistant.desk import Desk
from deskmate.assistant.dispatch import command_in, dispatch
from deskmate.assistant.indexing import Indexes
from deskmate.assistant.memory.commands import DESCRIPTIONS, run_command
from deskmate.assistant.memory.idle import tidy_up
from deskmate.assistant.memory.past import Past, encodable
from deskmate.assistant.outcome import Outcome
from deskmate.assistant.proposals import Pending, PendingProposals
from deskmate.assistant.transcript import Transcript
from deskmate.assistant.turn import Ending, Listener, Question, Scope, Status, Turn
from deskmate.errors import UsageError
from deskmate.folders import Folders
from deskmate.model.backend import Backend
from deskmate.model.chat import ChatModel
from deskmate.settings import Settings, load_settings
from deskmate_memory.errors import NewerFormatError, StoreError
from deskmate_memory.recall import Recall
from deskmate_memory.threads import Recent, Threads
from deskmate_tools.search.searcher import Searcher

MAX_QUESTION_CHARACTERS = 1_000_000
_INDEXING_SECONDS = 20
_CHARACTERS_A_TOKEN = 8  # more than any text has, so that all that could fit is loaded


class Assistant:
    def __init__(
        self, folders: Folders, backend: Backend, indexes: Indexes, report: Callable[[Status], None]
    ) -> None:
        self._folders, self._backend, self._indexes = folders, backend, indexes
        self._report = report
        self._one_at_a_time = asyncio.Lock()
        self._status = Status(state="idle")
        self.idle_work: asyncio.Task[None] | None = None
        self.pending = PendingProposals()

    def rest(self) -> None:
        """Stops what is being done between turns."""
        if self.idle_work:
            self.idle_work.cancel()

    async def ask(self, scope: Scope, question: Question, listener: Listener) -> Turn:
        question = _checked(question)
        command = command_in(question.text)  # a misspelt one is refused before a model loads
        transcript = Transcript(question.thread or Threads.new_name(), question.text, listener)
        listener.thread(transcript.thread)
        async with self._one_at_a_time:
            self.rest()
            past = Past(self._folders, scope.root)
            if command and command[0] in DESCRIPTIONS:
                return await _answer_command(past, transcript, *command)
            outcome = await self._answer(scope, question, past, transcript)
        if outcome.proposal:
            self.pending.add(Pending(outcome.proposal, scope.root, past.threads))
        return transcript.turn(outcome)

    async def _answer(
        self, scope: Scope, question: Question, past: Past, transcript: Transcript
    ) -> Outcome:
        try:
            # Read for each turn, so that a mended setting needs no restart.
            settings = load_settings(self._folders.settings)
            with self._indexes.searcher(scope, transcript.progress, _INDEXING_SECONDS) as searcher:
                warm = self._status.state == "ready"
                self._set(state="busy" if warm else "loading", endpoint=settings.endpoint or "")
                model = await self._backend.open(settings, transcript)
                self._set(state="busy", model=model.model, device=model.device)
                desk = await asyncio.to_thread(
                    self._desk, question, settings, model, searcher, past, transcript
                )
                try:
                    outcome = await dispatch(desk)
                finally:
                    await asyncio.to_thread(desk.note_versions)
        except asyncio.CancelledError:
            _store(past, transcript, Outcome(Ending.CANCELLED))
            self._set(state="ready" if self._status.model else "idle")
            raise
        except Exception as error:
            if transcript.answer:
                _store(past, transcript, Outcome(Ending.FAILED))
            is_fault = not isinstance(error, UsageError) or not self._status.model
            self._set(state="error" if is_fault else "ready", message=str(error))
            raise
        await asyncio.to_thread(_store, past, transcript, outcome, desk.recent.erasures)
        self._set(state="ready", tokens_per_second=transcript.tokens_per_second)
        self.idle_work = asyncio.create_task(tidy_up(desk))
        return outcome

    def _desk(
        self,
        question: Question,
        settings: Settings,
        model: ChatModel,
        searcher: Searcher | None,
        past: Past,
        transcript: Transcript,
    ) -> Desk:
        shares, recent, facts = Shares.of(model, settings), Recent(), []
        try:
            past.expire(settings.keep_days)
            characters = _CHARACTERS_A_TOKEN * min(shares.history, shares.prompt)
            recent, facts = past.threads.recent(transcript.thread, characters), past.facts.all()
        except NewerFormatError:
            raise
        except StoreError as error:
            transcript.notice(str(error))
        embeddings = self._indexes.embeddings()
        recall = Recall(past.threads.file, embeddings, embeddings.name if embeddings else "")
        return Desk(
            question,
            settings,
            model,
            shares,
            searcher,
            past.threads,
            recent,
            facts,
            recall,
            transcript,
        )

    def _set(self, **fields: object) -> None:
        known = {name: value for name, value in fields.items() if value is not None}
        self._status = self._status.model_copy(update={"message": "", **known})
        self._report(self._status)


def _checked(question: Question) -> Question:
    if not question.text.strip():
        raise UsageError("The question is empty.")
    if len(question.text) > MAX_QUESTION_CHARACTERS:
        raise UsageError(f"The question is over {MAX_QUESTION_CHARACTERS:,} characters long.")
    return replace(
        question, text=encodable(question.text).strip(), thread=encodable(question.thread or "")
    )


async def _answer_command(past: Past, transcript: Transcript, name: str, argument: str) -> Turn:
    transcript.say(await asyncio.to_thread(run_command, past, transcript.thread, name, argument))
    outcome = Outcome(Ending.ANSWERED, aside=True)
    if name == "remember":  # the others only show what is stored, or must leave no trace
        await asyncio.to_thread(_store, past, transcript, outcome)
    return transcript.turn(outcome)


def _store(past: Past, transcript: Transcript, outcome: Outcome, erasures: int = 0) -> None:
    turn = transcript.stored(outcome)
    try:
        past.threads.append(transcript.thread, turn, outcome.cut, outcome.key, erasures)
    except StoreError as error:
        transcript.notice(f"This turn was not saved. {error}")
