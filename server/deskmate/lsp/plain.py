"""Answers and proposals for an editor that has no Deskmate plugin."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil
from lsprotocol import types

from deskmate.assistant.gate import Gate
from deskmate.assistant.turn.proposals import judged_by
from deskmate.assistant.turn.result import ProposalView, Turn
from deskmate.lsp.editor import RESOLVE, Editor
from deskmate.lsp.params import ChatParams
from deskmate.uris import path_of

_KEPT = 20
_TYPING_LAG_SECONDS = 0.2  # Neovim holds its changes back for 150 ms


@dataclass(frozen=True)
class _Answer:
    uri: str
    lines: list[str]
    text: str


class PlainEditor:
    def __init__(self, editor: Editor, gate: Gate, folder: Path) -> None:
        self._editor, self._gate = editor, gate
        self._folder = folder / str(os.getpid())
        self._shown: list[Path] = []
        self._count = 0
        self._answers: list[_Answer] = []
        self._waiting: dict[str, list[Path | str]] = {}
        """For each proposal, the documents in which it can be accepted."""
        for left in folder.glob("[0-9]*"):  # by servers that were killed
            if left.name.isdigit() and not psutil.pid_exists(int(left.name)):
                shutil.rmtree(left, ignore_errors=True)

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    async def present(self, params: ChatParams, lines: list[str], turn: Turn) -> None:
        """`lines` are the document's, from when the turn was asked for."""
        for notice in turn.notices:
            self._editor.tell(notice)
        if turn.proposal:
            await self._review(turn.proposal)
        elif turn.ending in ("no_change", "no_valid_edit"):
            self._editor.tell(turn.answer)
        else:
            if params.text_document and params.range:
                first, last = params.range.lines()
                asked_at = lines[first - 1 : last]
                self._answers.append(_Answer(params.text_document.uri, asked_at, turn.answer))
                del self._answers[:-_KEPT]
            sources = "".join(f"\n- {c.path}:{c.line}-{c.end_line}" for c in turn.citations)
            if not await self._editor.show(self._write("answer.md", f"{turn.answer}\n{sources}\n")):
                self._editor.tell(turn.answer)

    def hover(self, params: types.HoverParams) -> types.Hover | None:
        """An answer stays with its lines for as long as they are unchanged, wherever they move."""
        document, line = self._editor.documents.get(params.text_document.uri), params.position.line
        for answer in reversed(self._answers):
            if document and document is self._editor.documents.get(answer.uri):
                size = len(answer.lines)
                starts = range(max(line - size + 1, 0), line + 1)
                if any(document.lines[start : start + size] == answer.lines for start in starts):
                    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, answer.text))
        return None

    def actions(self, uri: str) -> Iterator[types.CodeAction]:
        """Discarding comes first, because some menus preselect their first row."""
        path = path_of(uri)
        for key, places in reversed(self._waiting.items()):
            if (path.resolve() if path else uri) in places:
                for title, accept in (("Discard proposal", False), ("Apply proposal", True)):
                    command = types.Command(
                        title, RESOLVE, arguments=[{"id": key, "accept": accept}]
                    )
                    yield types.CodeAction(f"Deskmate: {title}", "quickfix", command=command)
                return

    async def resolve(self, key: str, accept: bool) -> None:
        self._waiting.pop(key, None)
        await asyncio.sleep(_TYPING_LAG_SECONDS)
        verdict = await self._gate.resolve(key, accept)
        self._editor.tell(verdict.message, is_error=verdict.outcome in ("stale", "failed"))

    async def _review(self, proposal: ProposalView) -> None:
        notes = [*proposal.warnings, judged_by(proposal.checks)]
        file = self._write(
            "proposal.diff", "".join(f"# {note}\n" for note in notes) + proposal.diff
        )
        self._waiting[proposal.id] = [
            file,
            *(path_of(f.old_uri or f.uri) or f.uri for f in proposal.files),
        ]
        where = "" if await self._editor.show(file) else f" The diff is in {file}."
        names = ", ".join(each.path for each in proposal.files)
        question = " ".join([f"Apply the proposed change to {names}?{where}", *proposal.warnings])
        answer = await self._editor.confirm(question, "Apply")
        if answer is None:
            self._editor.tell(f"To change {names}, choose the code action “Apply proposal”.{where}")
        elif proposal.id in self._waiting:
            await self.resolve(proposal.id, answer)

    def _write(self, name: str, text: str) -> Path:
        """Each under a new name: Helix shows old text for a path that it has open."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._count += 1
        file = self._folder.resolve() / f"{self._count}-{name}"
        file.write_bytes(text.encode(errors="replace"))
        self._shown.append(file)
        if len(self._shown) > _KEPT:
            with contextlib.suppress(OSError):
                self._shown.pop(0).unlink()
        return file
