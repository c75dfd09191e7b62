"""`model list`, `model check`, `model pull` and `model import`."""

import asyncio
import dataclasses
import json
from pathlib import Path

from deskmate.cli.completion import completion_in_use
from deskmate.cli.display import Display
from deskmate.cli.printing import printable
from deskmate.engine.client import has_llama_cpp, require_llama_cpp
from deskmate.errors import UsageError
from deskmate.folders import Folders
from deskmate.model.check import check
from deskmate.model.choices import list_choices
from deskmate.model.embeddings import open_embeddings
from deskmate.model_store.catalog import CATALOG, EMBEDDING_NAME, fitting
from deskmate.model_store.fetch import fetch, plan_download, plan_import
from deskmate.model_store.gguf_file import check_gguf, is_embedding_model
from deskmate.model_store.machine import Machine
from deskmate.model_store.obtain import download_model
from deskmate.model_store.reference import Reference
from deskmate.model_store.store import ModelStore
from deskmate.settings import load_settings


def list_models() -> None:
    folders = Folders.from_environment()
    settings, store = load_settings(folders.settings), ModelStore(folders.models)
    choices = asyncio.run(list_choices(settings, store))
    width = max((len(choice.name) for choice in choices), default=0)
    for choice in choices:
        print(
            printable(f"{'*' if choice.current else ' '} {choice.name:<{width}}  {choice.detail}")
        )
    print(f"\nEmbeddings: {embeddings_in_use(folders)}")
    print(printable(f"Completion: {completion_in_use(settings)}"))
    if not settings.endpoint:
        print(f"* is in use. Models are kept in {store.folder}.")
        if advice := better_model(store, Machine.probe(), model_in_use(store)):
            print(advice)


def embeddings_in_use(folders: Folders) -> str:
    settings = load_settings(folders.settings)
    if found := open_embeddings(settings, folders):
        return found.name.rpartition("-")[0]
    if not has_llama_cpp():
        return "none without llama.cpp, so search goes by words alone"
    cure = f"none, so search goes by words alone. Get one: deskmate model pull {EMBEDDING_NAME}"
    return cure if settings.embeddings else "turned off"


def model_in_use(store: ModelStore) -> Path | Reference | None:
    settings = load_settings(Folders.from_environment().settings)
    if settings.endpoint:
        return None
    return store.locate(settings.model) if settings.model else store.default()


def better_model(store: ModelStore, machine: Machine, current: Path | Reference | None) -> str:
    best = fitting(machine)[0]
    ranked = [store.locate(entry.name) for entry in CATALOG]
    if current is None:
        return f"The best model that fits is {best.name}. Get it: deskmate model pull"
    if current in ranked[CATALOG.index(best) + 1 :]:
        return f"A better model fits this machine. Get it: deskmate model pull {best.name}"
    return ""


def check_model(name: str, as_json: bool) -> None:
    path, store = Path(name).expanduser(), ModelStore(Folders.from_environment().models)
    file = path if path.exists() or path.suffix == ".jinja" else store.locate(name)
    if not isinstance(file, Path):
        raise UsageError(f"{name} is not on this machine. Get it: deskmate model pull {name}")
    findings = check(file)
    if as_json:
        reasons = {what: finding.reason for what, finding in findings.items()}
        usable = {what: finding.is_usable for what, finding in findings.items()}
        print(json.dumps({**usable, "reasons": reasons}, ensure_ascii=False))
        return
    for what, finding in findings.items():
        print(printable(f"{what:<10} {'yes' if finding.is_usable else 'no':<4} {finding.reason}"))


def pull(name: str | None) -> None:
    store = ModelStore(Folders.from_environment().models)
    found = store.locate(name) if name else None
    if not isinstance(found, Path):
        with Display(show_text=False) as display:
            found = asyncio.run(download_model(store, found, display))
    check_gguf(found)
    _announce(store, found)
    if not name and not store.files(embedding=True):
        pull(EMBEDDING_NAME)


def import_checkpoint(source: str, quant: str | None) -> None:
    require_llama_cpp()
    store = ModelStore(Folders.from_environment().models)

    async def run(display: Display) -> Path:
        if (folder := Path(source).expanduser()).is_dir():
            job = plan_import(folder, store.folder, quant)
        elif reference := Reference.parse(source):
            reference = dataclasses.replace(reference, quant=quant or reference.quant)
            job = await plan_download(reference, store.folder, checkpoint=True)
        else:
            raise UsageError(f"{source} is neither a folder nor a hub repository (owner/repo).")
        return await fetch(job, store.folder, display.progress)

    with Display(show_text=False) as display:
        file = asyncio.run(run(display))
    _announce(store, file)


def _announce(store: ModelStore, file: Path) -> None:
    print(file)
    if model_in_use(store) != file and not is_embedding_model(file):
        settings = Folders.from_environment().settings
        Display().notice(f'To use it, put model = "{file.stem}" in {settings}.')
