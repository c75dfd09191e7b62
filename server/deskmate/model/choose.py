"""Decides which model file to run, and gets one if there is none."""

import asyncio
from pathlib import Path
from typing import Protocol

from deskmate.errors import DeskmateError
from deskmate.model.catalog import CATALOG, Entry, fitting
from deskmate.model.gguf_file import check_chat_gguf
from deskmate.model.machine import Machine
from deskmate.model.reference import Reference
from deskmate.model.store import ModelStore


class DownloadDeclinedError(DeskmateError):
    """The user did not say yes."""


class Onlooker(Protocol):
    """Whoever is waiting for the model."""

    def notice(self, message: str) -> None: ...

    def progress(self, message: str, fraction: float | None) -> None: ...

    async def confirm(self, question: str) -> bool: ...

    async def allow(self, question: str) -> bool: ...


async def choose_model(store: ModelStore, name: str | None, onlooker: Onlooker) -> Path:
    found = store.locate(name) if name else store.default()
    if not isinstance(found, Path):
        found = await download_model(store, found, onlooker)
    check_chat_gguf(found)
    return found


async def download_model(
    store: ModelStore,
    reference: Reference | None,
    onlooker: Onlooker,
    catalog: tuple[Entry, ...] = CATALOG,
) -> Path:
    """With no reference, the best catalog model that fits and that the hub will give."""
    # The hub's client is large, and most runs never need it.
    from deskmate.model.fetch import fetch, plan_download
    from deskmate.model.hub import HubRefusedError

    async def get(wanted: Path | Reference) -> Path:
        if isinstance(wanted, Path):
            return wanted
        job = await plan_download(wanted, store.folder)
        size = f"{job.download_bytes / 1e9:.1f} GB"
        if not await onlooker.confirm(f"Download {job.source} ({size}) from huggingface.co?"):
            raise DownloadDeclinedError(
                "There is no model yet, and the download was not confirmed. Run "
                "`deskmate model pull` in a terminal, or set DESKMATE_MODEL to a GGUF file."
            )
        return await fetch(job, store.folder, onlooker.progress)

    if reference:
        return await get(reference)
    *better, last = fitting(await asyncio.to_thread(Machine.probe), catalog)
    for entry in better:
        try:
            return await get(store.locate(entry.name))
        except HubRefusedError:
            onlooker.notice(f"The hub refused {entry.name}, so the next best model is taken.")
    return await get(store.locate(last.name))
