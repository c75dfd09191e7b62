"""Runs turns one at a time, in the order in which they were asked."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from deskmate.assistant.actions.library import OWN_COMMANDS, Library
from deskmate.assistant.budget import Shares
from deskmate.assistant.desk import Desk
from deskmate.assistant.dispatch import Command, command_in, dispatch
from deskmate.assistant.indexing import Indexes
from deskmate.assistant.memory.commands import fact_in, run_command
from deskmate.assistant.memory.idle import tidy_up
from deskmate.assistant.memory.past import Past, encodable
from deskmate.assistant.outcome import Outcome
from deskmate.assistant.proposals import Pending, PendingProposals
from deskmate.assistant.transcript import Transcript
from deskmate.assistant.turn import Ending, Listener, Question, Scope, Status, Turn, Unheard
from deskmate.errors import DeskmateError, UsageError
from deskmate.folders import Folders
from deskmate.model.backend import Backend
from deskmate.model.chat import ChatModel
from deskmate.model.local import PreparedError
from deskmate.outside.servers import OutsideServers
from deskmate.settings import Settings, load_settings
from deskmate_memory.errors import NewerFormatError, StoreError
from deskmate_memory.recall import Recall
from deskmate_memory.threads import Recent, Threads
from deskmate_tools.search.searcher import Searcher

MAX_QUESTION_CHARACTERS = 1_000_000
_INDEXING_SECONDS = 20
_CHARACTERS_A_TOKEN = 8  # more than any text has, so that all that could fit is loaded


@dataclass(frozen=True)
class _Request:
    question: Question
    command: Command | None
    fact: str
    """To be stored before the question is answered."""
    library: Library
    past: Past
    transcript: Transcript


class Assistant:
    def __init__(
        self, folders: Folders, backend: Backend, indexes: Indexes, report: Callable[[Status], None]
    ) -> None:
        self._folders, self._backend, self._indexes = folders, backend, indexes
        self._report = report
        self._outside = OutsideServers(folders)
        self._one_at_a_time = asyncio.Lock()
        self._status = Status(state="idle")
        self.idle_work: asyncio.Task[None] | None = None
        self.pending = PendingProposals()

    def rest(self) -> None:
        """Stops what is being done between turns."""
        if self.idle_work:
            self.idle_work.cancel()

    async def ask(self, scope: Scope, question: Question, listener: Listener) -> Turn:
        request = self._read(scope, question, listener)  # refuses a bad one before a model loads
        transcript, command = request.transcript, request.command
        listener.thread(transcript.thread)
        for fault in request.library.faults.values() if command else ():
            transcript.notice(fault)
        async with self._one_at_a_time:
            if not command or command[0] == "forget" or command[0] not in OWN_COMMANDS:
                self.rest()
            if command and command[0] in OWN_COMMANDS:
                return await _answer_command(request.past, transcript, *command)
            if request.fact:
                transcript.notice(await asyncio.to_thread(request.past.remember, request.fact))
            outcome = await self._answer(scope, request)
        if outcome.proposal:
            self.pending.add(Pending(outcome.proposal, scope.root, request.past.threads))
        return transcript.turn(outcome)

    async def prepare(self, scope: Scope, question: Question) -> None:
        """Goes the turn's way up to its first prompt, which the engine then evaluates.

        Nothing is shown or stored. What is wrong with the question is said when it is asked.
        """
        with contextlib.suppress(PreparedError, DeskmateError, StoreError):
            text = question.text + " …" * (question.text.strip() == "/edit")
            request = self._read(scope, replace(question, text=text), Unheard())
            command, transcript = request.command, request.transcript
            if self._one_at_a_time.locked() or (command and command[0] in OWN_COMMANDS):
                return
            settings = load_settings(self._folders.settings)
            if model := await self._backend.open_to_prepare(settings, transcript):
                with self._indexes.searcher(scope, transcript.progress) as searcher:
                    desk = await asyncio.to_thread(self._desk, request, settings, model, searcher)
                    await dispatch(desk, command)

    def _read(self, scope: Scope, question: Question, listener: Listener) -> _Request:
        question, library = _checked(question), Library.read(self._folders, scope.root)
        transcript = Transcript(question.thread or Threads.new_name(), question.text, listener)
        fact, text = fact_in(question.text)
        command = command_in(text, library) if text else ("remember", fact)
        question, past = replace(question, text=text), Past(self._folders, scope.root)
        return _Request(question, command, fact, library, past, transcript)

    async def _answer(self, scope: Scope, request: _Request) -> Outcome:
        past, transcript, desk = request.past, request.transcript, None
        try:
            # Read for each turn, so that a mended setting needs no restart.
            settings = load_settings(self._folders.settings)
            with self._indexes.searcher(scope, transcript.progress, _INDEXING_SECONDS) as searcher:
                warm = self._status.state == "ready"
                self._set(state="busy" if warm else "loading", endpoint=settings.endpoint or "")
                model = await self._backend.open(settings, transcript)
                self._set(state="busy", model=model.model, device=model.device)
                desk = await asyncio.to_thread(self._desk, request, settings, model, searcher)
                try:
                    outcome = await dispatch(desk, request.command)
                finally:
                    await asyncio.to_thread(desk.note_versions)
        except asyncio.CancelledError:
            _store(past, transcript, Outcome(Ending.CANCELLED), desk)
            self._set(state="ready" if self._status.model else "idle")
            raise
        except Exception as error:
            transcript.trace.fault = str(error)
            _store(past, transcript, Outcome(Ending.FAILED), desk)
            is_fault = not isinstance(error, UsageError) or not self._status.model
            self._set(state="error" if is_fault else "ready", message=str(error))
            raise
        await asyncio.to_thread(_store, past, transcript, outcome, desk)
        self._set(state="ready", tokens_per_second=transcript.tokens_per_second)
        self.idle_work = asyncio.create_task(tidy_up(desk))
        return outcome

    def _desk(
        self, request: _Request, settings: Settings, model: ChatModel, searcher: Searcher | None
    ) -> Desk:
        past, transcript = request.past, request.transcript
        shares, recent, facts = Shares.of(model, settings), Recent(), []
        try:
            past.expire(settings.keep_days)
            characters = _CHARACTERS_A_TOKEN * min(shares.history, shares.prompt)
            may_widen = settings.memory == "window"  # since `memory_turns` may have been raised
            recent = past.threads.recent(transcript.thread, characters, past_cut=may_widen)
            facts = past.facts.all()
        except NewerFormatError:
            raise
        except StoreError as error:
            transcript.notice(str(error))
        embeddings = self._indexes.embeddings()
        return Desk(
            request.question,
            settings,
            model,
            shares,
            searcher,
            past.threads,
            recent,
            facts,
            Recall(past.threads.file, embeddings, embeddings.name if embeddings else ""),
            transcript,
            request.library.actions,
            self._outside,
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


def _store(past: Past, transcript: Transcript, outcome: Outcome, desk: Desk | None = None) -> None:
    try:
        if transcript.answer or outcome.ending != Ending.FAILED:
            turn = transcript.stored(outcome)
            edition = desk.recent.edition if desk else None
            past.threads.append(transcript.thread, turn, outcome.cut, outcome.key, edition)
    except StoreError as error:
        transcript.notice(f"This turn was not saved. {error}")
    else:
        if not outcome.aside:
            with transcript.surviving(StoreError):
                past.traces.keep(transcript.thread, transcript.trace.markdown(outcome.ending))
    if desk:
        thread = [desk.recent.edition.thread] if desk.recent.edition else []
        with transcript.surviving(StoreError):
            past.forget_again(desk.facts, {*thread, *transcript.recalled_from})
