"""Asks the Hugging Face hub what a reference would download, and downloads it."""

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils.tqdm import tqdm

from deskmate.errors import DeskmateError
from deskmate.model.reference import Reference

_CHECKPOINT_FILE = re.compile(
    r"model(-\d+-of-\d+)?\.safetensors|(config|tokenizer|tokenizer_config)\.json"
    r"|chat_template\.jinja|1_Pooling/config\.json"
)


class HubRefusedError(DeskmateError):
    """The hub answered, and will not give this model. Another may be had."""


def list_files(reference: Reference, *, checkpoint: bool = False) -> dict[str, int]:
    """The files to download, with their sizes: a GGUF if there is one, else a checkpoint."""
    with _explained(reference.repo):
        tree = huggingface_hub.list_repo_tree(reference.repo, recursive=True)
        sizes = {item.path: item.size for item in tree if isinstance(item, RepoFile)}
    names = [] if checkpoint else reference.select(sizes)
    if not names and not reference.file and any(n.endswith(".safetensors") for n in sizes):
        names = [name for name in sizes if _CHECKPOINT_FILE.fullmatch(name)]
    if not names:
        wanted = "safetensors" if checkpoint else reference.file or reference.quant or "model file"
        others = ", ".join(name for name in sizes if name.endswith(".gguf")) or "none"
        raise HubRefusedError(f"{reference.repo} has no {wanted}. Its GGUF files: {others}.")
    return {name: sizes[name] for name in names}


def download(repo: str, name: str, folder: Path, report: Callable[[int], None]) -> Path:
    """`report` gets the bytes of this file so far."""

    class Reporter(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **{**kwargs, "disable": True})  # type: ignore[no-untyped-call]
            self.received = 0

        def update(self, n: float | None = 1) -> None:
            self.received += int(n or 0)
            report(self.received)

    with _explained(repo):
        return Path(
            huggingface_hub.hf_hub_download(repo, name, local_dir=folder, tqdm_class=Reporter)
        )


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
