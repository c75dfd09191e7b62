"""The decode loop on the real small model, in this process."""

import json
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from deskmate.engine import loading
from deskmate.engine.context import InterruptedWorkError
from deskmate.engine.loading import load
from deskmate.engine.messages import EngineConfig, Gpu
from deskmate.errors import DeskmateError, PromptTooLongError
from tests.support import decoders

pytestmark = pytest.mark.slow
COUNTING = "Counting: 1, 2, 3, 4, 5, 6,"


@pytest.fixture(scope="module")
def model(small_model):
    return load(EngineConfig(os.fspath(small_model), window=1024))


@pytest.fixture
def run(model, tmp_path):
    return partial(decoders.run, decoders.new_decoder(model, tmp_path))


def test_it_stops_at_the_token_limit_or_a_stop_sequence(run):
    text, end = run(COUNTING)
    assert (text, end.reason, end.output_tokens) == (" 7, 8, 9,", "length", 9)
    text, end = run(COUNTING, stop=(", 9",))
    assert (text, end.reason) == (" 7, 8", "stop")


def test_a_shared_prefix_is_not_evaluated_again(run):
    _, first = run(COUNTING)
    text, second = run(COUNTING + " 7,", tokens=3)
    assert (first.cached_tokens, second.cached_tokens) == (0, second.prompt_tokens - 1)
    assert text == " 8,"


def test_a_failed_load_steps_down_and_says_so(small_model, monkeypatch):
    monkeypatch.setattr(loading, "find_gpus", lambda: [Gpu("card", 2**34, 2**34)])
    place = loading.place

    def with_little_memory(path, plan, *more):
        if plan.cache == "f16":
            raise DeskmateError("out of memory")
        return place(path, plan, *more)

    monkeypatch.setattr(loading, "place", with_little_memory)
    model = load(EngineConfig(os.fspath(small_model), window=1024))
    [notice] = model.notices
    assert "q8_0 cache" in notice
    logits = model.context.evaluate(model.vocabulary.encode(COUNTING + " "), lambda: False)
    assert model.vocabulary.pieces[int(np.argmax(logits))] == b"7"


def test_a_drafted_copy_takes_few_batches(run, model, monkeypatch):
    code = (
        "def area(width, height):\n    if width < 0:\n        return 0\n    return width * height\n"
    )
    batches, evaluate = [], model.context.evaluate
    monkeypatch.setattr(model.context, "evaluate", lambda *a: batches.append(a) or evaluate(*a))
    text, _ = run(f"{code}\n{code}\n{code}\ndef area", tokens=24, drafts=True)
    assert f"def area{text}".startswith(code)
    assert len(batches) < 12


def test_an_interruption_inside_a_batch_leaves_the_cache_right(run, model):
    checks = iter(range(10**6))
    with pytest.raises(InterruptedWorkError):
        run("word " * 100 + COUNTING, interrupted=lambda: next(checks) > 20)
    assert model.context.tokens == []
    assert run(COUNTING)[0] == " 7, 8, 9,"


def test_healing_lets_the_model_finish_the_last_token(run):
    prompt = "def add(a, b):\n    return a + b\n\n\ndef subtract(a, b):\n"
    assert run(prompt, heal=True)[0].startswith("    return a - b")
    assert run("The capital of France is Par", heal=True)[0].startswith("is")


def test_a_grammar_rules_and_its_forced_text_costs_one_batch(run, model, monkeypatch):
    batches, evaluate = [], model.context.evaluate
    monkeypatch.setattr(model.context, "evaluate", lambda *a: batches.append(a) or evaluate(*a))
    grammar = r'start: "{\"the capital city of France\": \"" /[A-Z][a-z]+/ "\"}"'
    text, end = run("As JSON:\n", tokens=40, grammar=grammar)
    assert json.loads(text) == {"the capital city of France": "Paris"}
    assert len(batches) < end.output_tokens - 3


def test_a_token_that_overshoots_the_trigger_is_cut_back(run):
    text, _ = run("The capital of France is", grammar='start: "Pa!" /[0-9]/', trigger="Pa")
    assert text[:-1] == " Pa!"


def test_a_prompt_that_fills_the_window_is_refused(run):
    with pytest.raises(PromptTooLongError, match="1024"):
        run("word " * 1100)


def test_the_imported_model_is_sure_of_a_plain_fact(model):
    """Wrongly permuted attention weights still give fluent text, but not this."""
    model.context.keep(0)
    secret = "The code word is zebra. " + "It was a long day. " * 12 + "The code word is"
    logits = model.context.evaluate(model.vocabulary.encode(secret), lambda: False)
    assert model.vocabulary.pieces[int(np.argmax(logits))].startswith(b" ze")


def test_a_model_outlives_another_that_is_collected_inside_a_batch(small_model):
    """llama.cpp has one log for the process, so no model may own the callback."""
    script = """
import gc, itertools, sys
from deskmate.engine.loading import load
from deskmate.engine.messages import EngineConfig
gc.disable()
model, _ = [load(EngineConfig(sys.argv[1], window=256, threads=1)) for _ in range(2)]
del _
checks = itertools.count()
model.context.evaluate([1, 2, 3], lambda: next(checks) == 5 and gc.collect() < 0)
print(model.context.tokens)
"""
    done = subprocess.run(
        [sys.executable, "-c", script, small_model], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "[1, 2, 3]\n")
