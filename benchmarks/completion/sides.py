"""The two assistants, as an editor meets them."""

import asyncio
import contextlib
import shutil
from pathlib import Path
from typing import Any, Protocol

import httpx2

from benchmarks.client import Client
from benchmarks.completion.cases import Case

_CHUNK = 64


class Side(Protocol):
    async def arrive(self, case: Case) -> None:
        """The person has looked at the other files, and put the cursor where the lines were."""

    async def answer(self, typed: str) -> str | None:
        """With so much typed there. Empty for no suggestion, and None if it was overtaken."""


class Deskmate:
    def __init__(self, client: Client, folder: Path, *, has_context: bool) -> None:
        self.trigger = 2
        """1 asks by hand."""
        self._client, self._folder, self._has_context = client, folder, has_context
        self._uri, self._row, self._typed, self._version = "", 0, "", 0

    async def arrive(self, case: Case) -> None:
        """The saved file lacks the lines too, so the index cannot give them away."""
        root, text = self._folder / case.root.name, "\n".join([*case.above, "", *case.below, ""])
        source = Path(case.path).parts[0]
        shutil.copytree(case.root / source, root / source, dirs_exist_ok=True)
        (root / case.path).write_text(text, "utf-8")
        # Without context, each case is a file of its own, in a workspace of its own.
        alone = self._folder / f"{case.root.name}-{len(case.above)}"
        folder = root if self._has_context else alone
        (folder / case.path).parent.mkdir(parents=True, exist_ok=True)
        added = [{"uri": folder.as_uri(), "name": folder.name}]
        event = {"event": {"added": added, "removed": added}}
        self._client.notify("workspace/didChangeWorkspaceFolders", event)
        for path in case.viewed if self._has_context else ():
            self._client.open((root / path).as_uri(), (root / path).read_text("utf-8"))
        self._uri, self._row, self._typed = (folder / case.path).as_uri(), len(case.above), ""
        self._client.open(self._uri, text)
        self._client.notify("deskmate/cursor", self._place(""))

    async def answer(self, typed: str) -> str | None:
        same = min(typed, self._typed, key=len)
        span = {"start": self._place(same)["position"], "end": self._place(self._typed)["position"]}
        self._typed, self._version = typed, self._version + 1
        change = {
            "textDocument": {"uri": self._uri, "version": self._version},
            "contentChanges": [{"range": span, "text": typed[len(same) :]}],
        }
        self._client.notify("textDocument/didChange", change)
        params = self._place(typed) | {"context": {"triggerKind": self.trigger}}
        items = (await self._client.request("textDocument/inlineCompletion", params))["items"]
        if typed != self._typed:
            return None
        return str(items[0]["insertText"]) if items else ""

    def _place(self, typed: str) -> dict[str, Any]:
        width = len(typed.rpartition("\n")[2].encode("utf-16-le")) // 2
        position = {"line": self._row + typed.count("\n"), "character": width}
        return {"textDocument": {"uri": self._uri}, "position": position}


class LlamaVim:
    """Its defaults: one request at a time, a cache that can be typed through, and one ask ahead."""

    def __init__(self, http: httpx2.AsyncClient, *, has_context: bool) -> None:
        self._http, self._has_context = http, has_context
        self._ring: list[dict[str, str]] = []
        self._cache: dict[str, str] = {}
        self._typed = ""
        self._job: asyncio.Task[None] | None = None

    async def settle(self) -> None:
        if self._job:
            await self._job

    async def arrive(self, case: Case) -> None:
        await self.settle()
        self._case, self._cache = case, {}
        files = ((path, (case.root / path).read_text("utf-8")) for path in case.viewed)
        self._ring = [
            {"filename": path, "text": "".join(text.splitlines(keepends=True)[:_CHUNK])}
            for path, text in (files if self._has_context else ())
        ]
        await self._post({"input_prefix": "", "input_suffix": "", "prompt": "", "n_predict": 0})
        self._job = asyncio.create_task(self._fetch(""))  # as on entering Insert mode

    async def answer(self, typed: str) -> str | None:
        self._typed = typed
        while (found := self._cached(typed)) is None:
            if not self._job or self._job.done():
                self._job = asyncio.create_task(self._fetch(typed))
            await asyncio.shield(self._job)
            if typed != self._typed:
                return None
        ahead = typed + found
        if found.strip() and ahead not in self._cache and (not self._job or self._job.done()):
            self._job = asyncio.create_task(self._fetch(ahead))
        return _shown(found, typed, self._case.below)

    def _cached(self, typed: str) -> str | None:
        if typed in self._cache:
            return self._cache[typed]
        earlier = ((typed[-n:], self._cache.get(typed[:-n], "")) for n in range(1, 129))
        rests = (text[len(since) :] for since, text in earlier if text.startswith(since))
        return max(filter(None, rests), key=len, default=None)

    async def _fetch(self, typed: str) -> None:
        *above, head = [*self._case.above, *typed.split("\n")]
        body = {
            "input_prefix": "".join(f"{line}\n" for line in above[-256:]),
            "input_suffix": "".join(f"{line}\n" for line in ["", *self._case.below[:64]]),
            "prompt": head if head.strip() else "",
            "n_predict": 128,
            "n_indent": len(head) - len(head.lstrip()) if head.strip() else 0,
            "t_max_predict_ms": 250,
        }
        text = str((await self._post(body))["content"])
        self._cache[typed] = text if head.strip() else text.removeprefix(head)

    async def _post(self, body: dict[str, Any]) -> Any:
        usual = {"top_k": 40, "top_p": 0.9, "samplers": ["top_k", "top_p", "infill"], "seed": 1}
        usual |= {"input_extra": self._ring, "cache_prompt": True, "t_max_prompt_ms": 500}
        reply = await self._http.post("/infill", json=usual | body)
        return reply.raise_for_status().json()


def _shown(text: str, typed: str, below: list[str]) -> str:
    """It drops a suggestion that is blank, or whose first line is the next one in the file."""
    first, head = text.partition("\n")[0], typed.rpartition("\n")[2]
    with contextlib.suppress(StopIteration):
        if head + first == next(line for line in below if line.strip()):
            return ""
    return text if first.strip() else ""
