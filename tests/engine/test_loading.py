"""Real llama.cpp with random weights, beside a described GPU whose work the CPU does."""

import subprocess
import sys

import numpy as np
import pytest

from deskmate.engine import client, loading
from deskmate.engine.context import Context
from deskmate.engine.crashes import Crashes
from deskmate.engine.drafting import Stepper
from deskmate.engine.footprint import footprint_of
from deskmate.engine.messages import Describe, EngineConfig, Gpu, Speed
from deskmate.engine.placement import Plan
from deskmate.errors import DeskmateError
from tests.support.decoders import FixedCosts
from tests.support.random_models import KINDS, WIDE, WIDTH, write_model


@pytest.fixture
def model(tmp_path):
    return lambda kind: str(write_model(tmp_path / f"{kind}.gguf", kind))


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(loading, "find_gpus", lambda: [Gpu("card", 2**33, 2**33)])


def test_the_cache_is_as_large_as_llama_cpp_makes_it(model):
    def layers_that_grow(kind):
        sizes = footprint_of(model(kind), [16384, 8192]).cache_bytes
        return round((sizes[16384] - sizes[8192]) / (8192 * WIDTH * 4))

    grown = {kind: layers_that_grow(kind) for kind in KINDS}
    assert grown == {"attention": 2, "sliding": 1, "hybrid": 1, "recurrent": 0}


def test_experts_are_weighed_and_can_stay_on_the_cpu(model):
    file = model("experts")
    assert footprint_of(file, [512]).expert_bytes == [3 * 4 * WIDE * WIDTH * 4] * 2
    whole, split = (loading.place(file, Plan(3, 512, cpu_experts=n), 1)[1] for n in (0, 2))
    logits = [context.evaluate([1, 2, 3], lambda: False) for context in (whole, split)]
    assert np.allclose(*logits, atol=1e-3)


def test_a_failure_in_the_first_decode_steps_down(model, gpu, monkeypatch):
    evaluate = Context.evaluate

    def short_of_memory(context, *arguments):
        if context.window > 8192:
            raise DeskmateError("out of memory")
        return evaluate(context, *arguments)

    monkeypatch.setattr(Context, "evaluate", short_of_memory)
    loaded = loading.load(EngineConfig(model("attention"), threads=1))
    assert loaded.plan == Plan(3, 8192)
    assert "did not load as planned" in loaded.notices[0]


def test_a_plan_that_is_fine_is_not_held_against_it(model, gpu, tmp_path):
    crashes = Crashes(tmp_path / "crashes")
    assert loading.load(EngineConfig(model("attention"), threads=1), crashes).plan == Plan(3, 16384)
    assert crashes.known() == []


DYING_ENGINE = """
import os, runpy
from deskmate.engine import loading, messages
loading.find_gpus = lambda: [messages.Gpu("card", 2**33, 2**33)]
place = loading.place
loading.place = lambda path, plan, n: os._exit(134) if plan.window > 8192 else place(path, plan, n)
runpy.run_module("deskmate.engine.server", run_name="__main__")
"""


@pytest.mark.slow
def test_an_engine_that_aborts_on_a_gpu_is_followed_by_a_humbler_one(model, folders, monkeypatch):
    monkeypatch.setattr(client, "python_module", lambda _: [sys.executable, "-c", DYING_ENGINE])
    engine = client.EngineClient(folders.engines, EngineConfig(model("attention"), threads=1))
    assert engine.ask(Describe()).window == 8192
    assert len(engine.address.crashes.known()) == 2


FREEING = """
import sys, llama_cpp
for name in ("llama_free", "llama_model_free"):
    free = getattr(llama_cpp, name)
    setattr(llama_cpp, name, lambda handle, n=name, f=free: (print(n), f(handle)))
from deskmate.engine import loading, placement
loading.place(sys.argv[1], placement.Plan(0, 512), 1)
print("the end")
"""


@pytest.mark.slow
def test_the_context_and_then_the_model_are_freed_before_the_exit(model):
    said = subprocess.check_output([sys.executable, "-c", FREEING, model("attention")], text=True)
    assert said.splitlines() == ["the end", "llama_free", "llama_model_free"]


@pytest.mark.parametrize("kind", KINDS)
def test_wrong_guesses_leave_no_trace_in_any_kind_of_cache(model, kind):
    context = loading.place(model(kind), Plan(0, 512), 1)[1]
    original = np.random.default_rng(0).permutation(200).tolist()[:70]
    reply = [token + (index % 13 == 12) for index, token in enumerate(original)]

    def decode(guesses):
        context.keep(0)
        context.evaluate(original, lambda: False)
        stepper = Stepper(context, FixedCosts(Speed(1000, 10)), lambda: False)
        rows, ahead = [], 0
        for count, token in enumerate(reply, len(original) + 1):
            rows.append(stepper.advance([token], guesses).copy())
            ahead = max(ahead, len(context.tokens) - count)
        return np.array(rows), ahead

    (plain, _), (drafted, ahead) = decode(0), decode(32)
    assert np.allclose(plain, drafted, atol=0.02)
    assert (ahead > 0) == (kind != "recurrent")


@pytest.mark.slow
def test_a_build_whose_amx_kernels_crash_runs_without_them(model, folders, monkeypatch):
    script = DYING_ENGINE.replace("plan.window > 8192", "plan.repacks").replace(
        'loading.find_gpus = lambda: [messages.Gpu("card", 2**33, 2**33)]',
        'loading.native.build_features = lambda: "AMX_INT8 = 1"',
    )
    monkeypatch.setattr(client, "python_module", lambda _: [sys.executable, "-c", script])
    engine = client.EngineClient(folders.engines, EngineConfig(model("attention"), 512, threads=1))
    assert (engine.ask(Describe()).window, len(engine.address.crashes.known())) == (512, 1)


def test_the_sampling_that_a_gguf_advises_is_read(model):
    loaded = loading.load(EngineConfig(model("attention"), window=1024, threads=1))
    assert loaded.vocabulary.sampling == {"temperature": 0.5, "top_k": 20}
