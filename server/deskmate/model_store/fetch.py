"""Plans a download or an import, and runs it in a process that can be stopped at any moment."""

import asyncio
import contextlib
import dataclasses
import json
import shutil
from collections.abc import Callable
from pathlib import Path

import filelock

from deskmate.engine.client import OWN_HIDDEN_CONSOLE, python_module
from deskmate.errors import DeskmateError, UsageError
from deskmate.model_store import hub
from deskmate.model_store.fetch_job import DEFAULT_QUANT, QUANTS, FetchJob
from deskmate.model_store.reference import Reference

Report = Callable[[str, float | None], None]


async def plan_download(
    reference: Reference, models: Path, *, checkpoint: bool = False
) -> FetchJob:
    files = await asyncio.to_thread(hub.list_files, reference, checkpoint=checkpoint)
    is_gguf = any(name.endswith(".gguf") for name in files)
    quant = None if is_gguf else _checked(reference.quant)
    return FetchJob(reference.repo, files, str(reference.folder(models)), quant, reference.revision)


def plan_import(folder: Path, models: Path, quant: str | None) -> FetchJob:
    return FetchJob(str(folder.resolve()), {}, str(models), _checked(quant))


def _checked(quant: str | None) -> str:
    if quant and quant.upper() not in QUANTS:
        raise UsageError(f"An import cannot make {quant}. Choose one of {', '.join(QUANTS)}.")
    return (quant or DEFAULT_QUANT).upper()


async def fetch(job: FetchJob, models: Path, report: Report) -> Path:
    staging, lock = _staging(job, models), _lock(models)
    before = set(Path(job.destination).glob("*.gguf"))
    while not _acquire(lock):
        report("Waiting for another download to finish", None)
        await asyncio.sleep(0.5)
    try:
        arrived = set(Path(job.destination).glob("*.gguf")) - before
        if result := next((path for path in arrived if path.name == job.result_name), None):
            return result
        _tidy(staging)  # after a process that was killed
        _check_disk(job, models, staging / "download")
        staging.mkdir(parents=True, exist_ok=True)
        result = await _run(job, staging, report)
        shutil.rmtree(staging, ignore_errors=True)
        return result
    finally:
        _tidy(staging)
        lock.release()


def download_ahead(job: FetchJob, models: Path) -> None:
    """Only fills the folder from which `fetch` goes on, so it may be killed at any moment."""
    folder = _staging(job, models) / "download"
    with _lock(models):
        _check_disk(job, models, folder)
        for name in job.files:
            hub.download(job, name, folder, lambda _: None)


def _staging(job: FetchJob, models: Path) -> Path:
    return models / ".partial" / (Path(job.destination).name if job.files else "import")


def _lock(models: Path) -> filelock.BaseFileLock:
    models.mkdir(parents=True, exist_ok=True)
    return filelock.FileLock(models / ".lock")


def _tidy(staging: Path) -> None:
    """Leaves only what was downloaded, from which the next try goes on."""
    for file in staging.glob("*"):
        with contextlib.suppress(OSError):
            file.unlink()
    for folder in (staging, staging.parent):
        with contextlib.suppress(OSError):
            folder.rmdir()


def _acquire(lock: filelock.BaseFileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        return False
    return True


def _check_disk(job: FetchJob, models: Path, downloaded: Path) -> None:
    needed = float(job.download_bytes)
    if job.quant:
        local = sum(file.stat().st_size for file in Path(job.source).glob("model*.safetensors"))
        # A downloaded checkpoint is deleted before its F16 copy is quantized.
        needed = 2 * needed if job.files else local * (1 + QUANTS[job.quant])
    needed -= sum(file.stat().st_size for name in job.files if (file := downloaded / name).exists())
    if (free := shutil.disk_usage(models).free) < needed:
        raise DeskmateError(
            f"{job.source} needs {needed / 1e9:.1f} GB of disk, and {models} has "
            f"{free / 1e9:.1f} GB free. Free some, or point DESKMATE_MODELS at another disk."
        )


async def _run(job: FetchJob, staging: Path, report: Report) -> Path:
    log = staging / "log"
    with log.open("wb") as errors:
        process = await asyncio.create_subprocess_exec(
            *python_module("deskmate.model_store.fetch_worker"),
            json.dumps(dataclasses.asdict(job)),
            str(staging),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
            creationflags=OWN_HIDDEN_CONSOLE,
        )
    assert process.stdout is not None
    ending = {}
    try:
        async for line in process.stdout:
            if "stage" in (event := json.loads(line)):
                report(event["stage"], event["fraction"])
            else:
                ending = event
    except BaseException:
        process.kill()
        raise
    finally:
        await process.wait()
    if "path" in ending:
        return Path(ending["path"])
    if "refused" in ending:
        raise hub.HubRefusedError(ending["refused"])
    cause = log.read_text(errors="replace").strip().rpartition("\n")[2] or "it was killed"
    raise DeskmateError(ending.get("error") or f"Getting {job.source} stopped: {cause}. Try again.")
