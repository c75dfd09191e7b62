"""Starts on the first model's download while the installer compiles llama.cpp.

It takes the back end as its argument. What goes wrong here is said by the download proper.
"""

import asyncio
import contextlib
import sys

import psutil

from deskmate import gpu_backend
from deskmate.engine.messages import Gpu
from deskmate.errors import DeskmateError
from deskmate.folders import Folders
from deskmate.model.offers import offers
from deskmate.model_store.catalog import fitting
from deskmate.model_store.fetch import download_ahead, plan_download
from deskmate.model_store.held import held_models
from deskmate.model_store.hub import HubRefusedError
from deskmate.model_store.machine import Machine
from deskmate.model_store.reference import Reference
from deskmate.model_store.store import ModelStore
from deskmate.privacy import silence_libraries
from deskmate.settings import load_settings


def expected_machine(backend: str) -> Machine | None:
    """None where only llama.cpp can tell how much memory the GPU has."""
    if backend == "cpu":
        return Machine.probe([])
    if backend == "metal":
        share = psutil.virtual_memory().total * 2 // 3  # the least that macOS gives a GPU
        return Machine.probe([Gpu(backend, share, share, "unified")])
    gpus = [Gpu(backend, size, size) for size in gpu_backend.card_sizes()]
    return Machine.probe(gpus) if gpus else None


async def main(backend: str) -> None:
    folders = Folders.from_environment()
    settings, store = load_settings(folders.settings), ModelStore(folders.models)
    if settings.endpoint:
        return
    if settings.model:
        names = [settings.model]
    elif store.default() or held_models() or [offer async for offer in offers(settings)]:
        return
    else:
        machine = expected_machine(backend)
        names = [entry.name for entry in fitting(machine)] if machine else []
    for wanted in map(store.locate, names):
        with contextlib.suppress(HubRefusedError):
            if isinstance(wanted, Reference):
                job = await plan_download(wanted, store.folder)
                size = f"{job.download_bytes / 1e9:.1f} GB"
                print(f"Meanwhile, downloading {job.source} ({size}).", file=sys.stderr, flush=True)
                download_ahead(job, store.folder)
            return


if __name__ == "__main__":
    silence_libraries()
    with contextlib.suppress(DeskmateError, OSError, KeyboardInterrupt):
        asyncio.run(main(sys.argv[1]))
