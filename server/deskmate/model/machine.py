"""What this machine can give a model."""

from dataclasses import dataclass
from typing import Self

import psutil

from deskmate.engine.client import list_gpus


@dataclass(frozen=True)
class Machine:
    ram_gb: float
    cores: int
    gpus: tuple[str, ...] = ()
    """Those that the installed llama.cpp can use."""
    gpu_gb: float = 0

    @classmethod
    def probe(cls) -> Self:
        gpus = list_gpus()
        cores = max(psutil.cpu_count(logical=False) or 1, min(psutil.cpu_count() or 1, 4))
        return cls(
            ram_gb=psutil.virtual_memory().total / 2**30,
            cores=cores,
            gpus=tuple(gpu.name for gpu in gpus),
            gpu_gb=sum(gpu.total_bytes for gpu in gpus) / 2**30,
        )
