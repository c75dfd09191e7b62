"""One thread of one workspace, as a client holds it."""

import asyncio
import functools
from collections.abc import Sequence
from pathlib import Path

from acp import schema

from deskmate.acp import updates
from deskmate.acp.client import Client
from deskmate.acp.editing import AcpEditing
from deskmate.acp.prompts import message_of
from deskmate.acp.streaming import Stream
from deskmate.assistant.actions.registry import PLAN
from deskmate.assistant.gate import Gate
from deskmate.assistant.service import Assistant
from deskmate.assistant.turn.events import Notice
from deskmate.assistant.turn.request import Question, Scope
from deskmate.assistant.turn.result import Ending, ProposalView
from deskmate.edits.reply import fenced
from deskmate.folders import Folders

_STOP_REASONS: dict[Ending, schema.StopReason] = {
    Ending.OUT_OF_TOKENS: "max_tokens",
    Ending.OUT_OF_STEPS: "max_turn_requests",
}


class Session:
    def __init__(
        self, name: str, root: Path, client: Client, assistant: Assistant, folders: Folders
    ) -> None:
        self.name, self.root, self._client, self._assistant = name, root, client, assistant
        self.plans = False
        self._gate = Gate(AcpEditing(client, name), assistant.pending, folders)
        self._prompts: set[asyncio.Task[schema.StopReason]] = set()
        self._one_at_a_time = asyncio.Lock()

    async def prompt(self, blocks: Sequence[object]) -> schema.StopReason:
        self._prompts.add(task := asyncio.create_task(self._answer(blocks)))
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            task.cancel()
            raise
        finally:
            task.add_done_callback(self._prompts.discard)
        return "cancelled" if task.cancelled() else task.result()

    def cancel(self) -> None:
        for task in self._prompts:
            if not task.cancelling():
                task.cancel()

    async def close(self) -> None:
        """Waits until what was cut short is stored."""
        self.cancel()
        await asyncio.gather(*self._prompts, return_exceptions=True)
        self._assistant.close()

    async def _answer(self, blocks: Sequence[object]) -> schema.StopReason:
        message = message_of(blocks, self.root)
        text = message.text
        if self.plans and text and not text.startswith("/"):
            text = f"/{PLAN} {text}"
        read = functools.partial(self._client.read_now, self.name)
        scope = Scope(
            self.root, message.unsaved, ask_editor=read if self._client.can_read else None
        )
        async with self._one_at_a_time:
            stream = Stream(self._client, self.name, self.root)
            for notice in message.notices:
                stream.hear(Notice(notice))
            try:
                question = Question(text, self.name, message.selection)
                turn = await self._assistant.ask(scope, question, stream)
            finally:
                stream.end()
            stream.paragraph(updates.sources(turn.citations, self.root))
            if text.split()[0] == f"/{PLAN}" and (plan := updates.plan(turn.answer)).entries:
                stream.send(plan)
            if turn.proposal:
                await self._offer(turn.proposal, stream)
        return _STOP_REASONS.get(turn.ending, "end_turn")

    async def _offer(self, proposal: ProposalView, stream: Stream) -> None:
        if obstacle := self._obstacle(proposal):
            cure = f"Give this diff to `git apply` in `{self.root}`:"
            diff = fenced(proposal.diff.removesuffix("\n"), "diff")
            return stream.paragraph(f"Nothing was changed: {obstacle}. {cure}\n\n{diff}")
        stream.send(call := updates.proposed(proposal))
        asked = schema.ToolCallUpdate(**{k: v for k, v in call if k != "session_update"})
        is_allowed = False
        try:
            is_allowed = await self._client.allows(self.name, asked, "Apply once")
        finally:
            # A cancel is a no, and must not stop a yes between two files.
            resolving = asyncio.create_task(self._resolve(proposal, is_allowed, stream))
            try:
                await asyncio.shield(resolving)
            finally:
                await resolving
        return None

    async def _resolve(self, proposal: ProposalView, is_allowed: bool, stream: Stream) -> None:
        verdict = await self._gate.resolve(proposal.id, is_allowed)
        status: schema.ToolCallStatus = "completed" if verdict.outcome == "applied" else "failed"
        stream.send(schema.ToolCallProgress(tool_call_id=proposal.id, status=status))
        stream.paragraph(updates.quoted(verdict.message))

    def _obstacle(self, proposal: ProposalView) -> str:
        if any(file.is_deleted or file.old_path for file in proposal.files):
            return "this protocol cannot delete or rename files"
        return "" if self._client.can_write else "this editor does not let an agent write files"
