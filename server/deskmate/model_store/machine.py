"""What this machine can give a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import psutil

from deskmate.engine.client import list_gpus
from deskmate.engine.messages import Gpu
from deskmate.engine.processor import cores

_SYSTEM_GB = 5  # for the system, an editor and a browser


@dataclass(frozen=True)
class Machine:
    ram_gb: float
    cores: int
    gpus: tuple[str, ...] = ()
    """Those that the installed llama.cpp can use."""
    gpu_gb: float = 0
    """The memory in which a model runs at a GPU's speed."""
    shares_memory: bool = False
    """That memory is part of the RAM."""

    @classmethod
    def probe(cls, gpus: Sequence[Gpu] | None = None) -> Self:
        ram_gb = psutil.virtual_memory().total / 2**30
        return cls.of(ram_gb, cores(), list_gpus() if gpus is None else gpus)

    @classmethod
    def of(cls, ram_gb: float, cores: int, gpus: Sequence[Gpu]) -> Self:
        kind = gpus[0].kind if gpus else "discrete"
        gpu_gb = sum(gpu.total_bytes for gpu in gpus) / 2**30
        if kind == "unified":
            gpu_gb = min(gpu_gb, ram_gb - _SYSTEM_GB)
        elif kind == "integrated":  # it writes no faster than the CPU, whose memory it reads
            gpu_gb = 0
        return cls(ram_gb, cores, tuple(gpu.name for gpu in gpus), gpu_gb, kind != "discrete")
