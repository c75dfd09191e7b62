"""How much of a model goes to the GPU, with what window and what kind of cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from deskmate.engine.messages import EngineConfig, Gpu

Cache = Literal["f16", "q8_0"]

_RESERVE = 700 * 2**20  # on each GPU, for the driver's context and the compute buffers
_GPU_WINDOWS, _CPU_WINDOWS = (16384, 8192), (8192, 4096, 2048)
_BYTES_A_VALUE: dict[Cache, float] = {"f16": 2, "q8_0": 34 / 32}


@dataclass(frozen=True)
class Footprint:
    layers: int
    """As llama.cpp counts them: the blocks and the output layer."""
    weight_bytes: int
    cached_values: int
    """For each token."""
    longest_window: int


@dataclass(frozen=True)
class Plan:
    layers: int
    window: int
    cache: Cache = "f16"
    is_flash_on_cpu: bool = False

    @property
    def flash_attention(self) -> Literal["enabled", "auto", "disabled"]:
        """A quantized cache needs it. On a GPU, llama.cpp knows whether the device has it."""
        if self.cache != "f16" or (self.is_flash_on_cpu and not self.layers):
            return "enabled"
        return "auto" if self.layers else "disabled"


def plans(footprint: Footprint, gpus: Sequence[Gpu], config: EngineConfig) -> Iterator[Plan]:
    """The best that should fit, then ever smaller ones, since that is an estimate.

    A layer on the CPU slows every token, so the cache and then the window shrink first.
    """

    def windows(usual: Sequence[int]) -> list[int]:
        wanted = [config.window] if config.window else usual
        return list(dict.fromkeys(min(each, footprint.longest_window or each) for each in wanted))

    def needed(window: int, cache: Cache) -> float:
        return footprint.weight_bytes + window * footprint.cached_values * _BYTES_A_VALUE[cache]

    if gpus:
        room, sizes = sum(max(gpu.free_bytes - _RESERVE, 0) for gpu in gpus), windows(_GPU_WINDOWS)
        if config.gpu_layers:
            layers = min(config.gpu_layers, footprint.layers)
        else:
            whole = (Plan(footprint.layers, w, cache) for w in sizes for cache in _BYTES_A_VALUE)
            yield from (plan for plan in whole if needed(plan.window, plan.cache) <= room)
            share = room / needed(sizes[-1], "f16")
            layers = min(footprint.layers - 1, int(footprint.layers * share))
        step = max(footprint.layers // 5, 1)
        yield from (Plan(count, sizes[-1]) for count in range(layers, 0, -step))
    yield from (Plan(0, window) for window in windows(_CPU_WINDOWS))


def describe_device(gpus: Sequence[Gpu], plan: Plan, layers: int, threads: int) -> str:
    if not plan.layers:
        return f"CPU ({threads} threads)"
    share = "all" if plan.layers >= layers else f"{plan.layers} of"
    cache = "" if plan.cache == "f16" else f"; {plan.cache} cache"
    return f"GPU ({', '.join(gpu.name for gpu in gpus)}; {share} {layers} layers{cache})"
