"""Asks the Hugging Face hub what a reference would download, and downloads it."""

import contextlib
import hashlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.file_download import http_get
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]
from huggingface_hub.utils.tqdm import tqdm

from deskmate.errors import DeskmateError
from deskmate.model_store.fetch_job import FetchJob
from deskmate.model_store.reference import Reference, is_chat_gguf

_CHECKPOINT_FILE = re.compile(
    r"model(-\d+-of-\d+)?\.safetensors|(config|tokenizer|tokenizer_config)\.json"
    r"|chat_template\.jinja|1_Pooling/config\.json"
)
_SHA256 = re.compile("[0-9a-f]{64}")


class HubRefusedError(DeskmateError):
    """The hub answered, and will not give this model. Another may be had."""


def list_files(reference: Reference, *, checkpoint: bool = False) -> dict[str, int]:
    """The files to download, with their sizes: a GGUF if there is one, else a checkpoint."""
    with _explained(reference.repo):
        tree = huggingface_hub.list_repo_tree(
            reference.repo, recursive=True, revision=reference.revision
        )
        sizes = {item.path: item.size for item in tree if isinstance(item, RepoFile)}
    names = [] if checkpoint else reference.select(sizes)
    if not names and not reference.file and any(n.endswith(".safetensors") for n in sizes):
        names = [name for name in sizes if _CHECKPOINT_FILE.fullmatch(name)]
    if not names:
        wanted = "safetensors" if checkpoint else reference.file or reference.quant or "model file"
        others = ", ".join(name for name in sizes if is_chat_gguf(name)) or "none"
        fault = (
            f"{wanted} is no model by itself"
            if wanted in sizes
            else f"{reference.repo} has no {wanted}"
        )
        raise HubRefusedError(f"{fault}. Its GGUF files: {others}.")
    return {name: sizes[name] for name in names}


def download(job: FetchJob, name: str, folder: Path, report: Callable[[int], None]) -> Path:
    """Goes on from where an earlier try stopped. `report` gets the bytes of this file so far."""

    class Reporter(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **{**kwargs, "disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            report(file.tell())

    target, size = folder / name, job.files[name]
    target.parent.mkdir(parents=True, exist_ok=True)
    with _explained(job.source):
        url = huggingface_hub.hf_hub_url(job.source, name, revision=job.revision)
        version, noted = huggingface_hub.get_hf_file_metadata(url).etag or "", _version_file(target)
        if not noted.exists() or noted.read_text() != version:
            target.unlink(missing_ok=True)
            noted.write_text(version)
        with target.open("ab") as file:
            had, headers = file.tell(), build_hf_headers()
            report(had)
            http_get(
                url, file, resume_size=had, headers=headers, expected_size=size, tqdm_class=Reporter
            )
        report(size)
        if had and _SHA256.fullmatch(version):
            _verify(target, version)
    return target


def _version_file(target: Path) -> Path:
    return target.with_name(f".{target.name}.version")


def _verify(target: Path, digest: str) -> None:
    """A power cut can leave a file longer than what was written to it."""
    with target.open("rb") as file:
        is_whole = hashlib.file_digest(file, "sha256").hexdigest() == digest
    if not is_whole:
        target.unlink()
        raise ValueError(f"what was kept of {target.name} was damaged, and is now deleted")


@contextlib.contextmanager
def _explained(repo: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # The library's HTTP client raises types of its own, and it wraps some refusals.
        cause = error if isinstance(error, HfHubHTTPError) else error.__cause__
        if isinstance(cause, HfHubHTTPError) and cause.response.status_code in (401, 403, 404):
            raise HubRefusedError(
                f"The hub refused {repo} (HTTP {cause.response.status_code}). Check the name; "
                "a gated model needs HF_TOKEN."
            ) from None
        reason = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise DeskmateError(
            f"{repo} could not be downloaded: {reason}. Try again, or set DESKMATE_MODEL to a "
            "GGUF file that you have."
        ) from None
