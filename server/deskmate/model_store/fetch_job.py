"""What one download or import is to do."""

from dataclasses import dataclass
from pathlib import PurePath

QUANTS = {"Q4_0": 0.30, "Q4_K_M": 0.33, "Q8_0": 0.54, "F16": 0.0}
"""The types that an import can make, and the disk that each needs as a share of the F16 file."""
DEFAULT_QUANT = "Q4_0"


@dataclass(frozen=True)
class FetchJob:
    source: str
    """A hub repository, or the absolute path of a checkpoint's folder."""
    files: dict[str, int]
    """What to download, with sizes."""
    destination: str
    quant: str | None = None
    """What to convert a checkpoint to. None for a GGUF."""
    revision: str | None = None

    @property
    def download_bytes(self) -> int:
        return sum(self.files.values())

    @property
    def result_name(self) -> str:
        if self.quant:
            return f"{PurePath(self.source).name}-{self.quant}.gguf"
        return PurePath(next(iter(self.files))).name
