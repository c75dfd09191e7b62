"""How much of a model goes to the GPU."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from deskmate.engine.messages import Gpu

_RESERVE = 700 * 2**20  # on each GPU, for the driver's context and the compute buffers


@dataclass(frozen=True)
class Footprint:
    layers: int
    """As llama.cpp counts them: the blocks and the output layer."""
    weight_bytes: int
    cache_bytes: int


def layers_to_try(footprint: Footprint, gpus: Sequence[Gpu]) -> Iterator[int]:
    """As many layers as should fit, then fewer, since that is an estimate. Ends with none."""
    room = sum(max(gpu.free_bytes - _RESERVE, 0) for gpu in gpus)
    needed = footprint.weight_bytes + footprint.cache_bytes
    layers = min(footprint.layers, footprint.layers * room // needed)
    step = max(footprint.layers // 5, 1)
    yield from range(layers, 0, -step)
    yield 0


def describe_device(gpus: Sequence[Gpu], offloaded: int, layers: int, threads: int) -> str:
    if not gpus or not offloaded:
        return f"CPU ({threads} threads)"
    share = "all" if offloaded >= layers else f"{offloaded} of"
    return f"GPU ({', '.join(gpu.name for gpu in gpus)}; {share} {layers} layers)"
