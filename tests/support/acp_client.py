"""An editor made of the protocol package's own client, with buffers over the disk."""

import asyncio
import contextlib
import os
import sys
from pathlib import Path

import acp
from acp import schema


class AcpEditor:
    def __init__(self, root):
        self.root, self.buffers = root, {}
        self.updates, self.asked, self.reads, self.writes = [], [], [], []
        self.answer = self.allow

    async def allow(self, options):
        [yes] = [option for option in options if option.kind.startswith("allow")]
        assert yes.kind == "allow_once"
        return schema.AllowedOutcome(option_id=yes.option_id)

    async def reject(self, options):
        return schema.AllowedOutcome(option_id=options[-1].option_id)

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call)
        return schema.RequestPermissionResponse(outcome=await self.answer(options))

    async def read_text_file(self, session_id, path, **_):
        self.reads.append(name := Path(path).relative_to(self.root).as_posix())
        if name not in self.buffers and not Path(path).exists():
            raise acp.RequestError.resource_not_found(path)
        text = self.buffers.get(name) if name in self.buffers else Path(path).read_bytes().decode()
        return schema.ReadTextFileResponse(content=text)

    async def write_text_file(self, session_id, path, content, **_):
        self.writes.append(name := Path(path).relative_to(self.root).as_posix())
        self.buffers[name] = content

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def said(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of(kind))

    def calls(self):
        """Each with its updates laid over it."""
        calls = {call.tool_call_id: dict(call) for call in self.of("tool_call")}
        for update in self.of("tool_call_update"):
            calls[update.tool_call_id] |= {k: v for k, v in update if v is not None}
        return list(calls.values())

    async def new(self, **more):
        self.opened = await self.agent.new_session(
            cwd=str(self.root), **{"mcp_servers": [], **more}
        )
        self.session = self.opened.session_id
        return self.session

    async def prompt(self, *blocks, session=None):
        blocks = [schema.TextContentBlock(text=b) if isinstance(b, str) else b for b in blocks]
        reply = await self.agent.prompt(session_id=session or self.session, prompt=blocks)
        await asyncio.sleep(0.01)  # the package handles updates in tasks of their own
        return reply.stop_reason


@contextlib.asynccontextmanager
async def acp_editor(root, *, reads=True, writes=True, name="editor", python=(sys.executable,)):
    editor, command = AcpEditor(root), [*python, "-m", "deskmate", "acp"]
    async with (
        asyncio.timeout(120),
        acp.spawn_agent_process(
            editor, *command, env=os.environ, transport_kwargs={"stderr": None}
        ) as (editor.agent, editor.process),
    ):
        files = schema.FileSystemCapabilities(read_text_file=reads, write_text_file=writes)
        capabilities = schema.ClientCapabilities(fs=files)
        await editor.agent.initialize(
            protocol_version=1,
            client_capabilities=capabilities,
            client_info=schema.Implementation(name=name, version="1"),
        )
        yield editor
