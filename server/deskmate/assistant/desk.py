"""What one turn has to work with."""

import contextlib
import time
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from langchain_core.messages import AIMessageChunk
from langchain_core.runnables import Runnable, RunnableConfig

from deskmate.assistant.actions.format import Action
from deskmate.assistant.budget import Shares
from deskmate.assistant.transcript import Transcript
from deskmate.assistant.turn import Question
from deskmate.engine.messages import Lane
from deskmate.model.chat import ChatModel
from deskmate.outside.servers import OutsideServers
from deskmate.settings import Settings
from deskmate_memory.facts import Fact
from deskmate_memory.history import Strategy
from deskmate_memory.recall import Recall
from deskmate_memory.threads import Recent, Threads
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.spans import Budget, Span
from deskmate_tools.workspace import Workspace


@dataclass(frozen=True)
class Desk:
    question: Question
    settings: Settings
    model: ChatModel
    shares: Shares
    searcher: Searcher | None
    """None when no folder is open."""
    threads: Threads
    recent: Recent
    facts: Sequence[Fact]
    recall: Recall
    transcript: Transcript
    actions: Mapping[str, Action]
    outside: OutsideServers

    @property
    def strategy(self) -> Strategy:
        return Strategy(self.settings.memory, self.settings.memory_turns)

    @property
    def workspace(self) -> Workspace | None:
        return self.searcher.workspace if self.searcher else None

    @property
    def traced(self) -> RunnableConfig:
        return {"callbacks": [self.transcript.trace]}

    def lane(self, name: str) -> Lane:
        return Lane(self.threads.key, name)

    def budget(self, tokens: int | None = None) -> Budget:
        return Budget(self.shares.context if tokens is None else tokens, self.model.get_num_tokens)

    def apart(self, text: str) -> "Desk":
        """For a part of the question: no earlier turns, and a transcript of its own."""
        whole = self.transcript
        transcript = Transcript(whole.thread, text, whole.listener, whole)
        question = replace(self.question, text=text)
        return replace(self, question=question, recent=Recent(), transcript=transcript)

    def is_current(self, span: Span) -> bool:
        return self.workspace is not None and self.workspace.is_current(span)

    def note_versions(self) -> None:
        """So that a later turn can tell that what this one read has changed."""
        transcript = self.transcript
        if workspace := self.workspace:
            stale = {span.path for span in transcript.spans if not workspace.is_current(span)}
            for path in {span.path for span in transcript.spans}:
                transcript.versions[path] = "stale" if path in stale else workspace.version(path)
            tools = {step.tool for step in transcript.steps}
            if tools & {"list_files", "grep", "project_map"}:
                transcript.versions["."] = workspace.version(".")
            if "git_diff" in tools:  # a commit changes it and no file, so it is never replayed
                transcript.versions["."] = "stale"

    async def call(
        self, chain: Runnable[Any, Any], given: Any, show: Callable[[str], None]
    ) -> AIMessageChunk:
        """Streams one reply from a chain that ends in the model, and books its cost."""
        chunks: list[AIMessageChunk] = []
        first_text = None
        stream = cast(AsyncGenerator[AIMessageChunk], chain.astream(given, self.traced))
        async with contextlib.aclosing(stream):
            async for chunk in stream:
                chunks.append(chunk)
                for fraction in chunk.response_metadata.get("evaluated", ()):
                    self.transcript.progress("Reading", fraction)
                for notice in chunk.response_metadata.get("notices", ()):
                    self.transcript.notice(notice)
                if chunk.text:
                    first_text = first_text or time.monotonic()
                    show(str(chunk.text))
        reply = chunks[0] + chunks[1:]
        self.transcript.count(reply, time.monotonic() - first_text if first_text else 0)
        return reply
