"""The decode loop on the real small model, in this process."""

import json
import os

import llama_cpp
import numpy as np
import pytest

from deskmate.engine.context import InterruptedWorkError
from deskmate.engine.decoding import generate
from deskmate.engine.loading import load
from deskmate.engine.messages import EngineConfig, Generate, Sampling, Text
from deskmate.engine.native import NativeLog
from deskmate.errors import PromptTooLongError

pytestmark = pytest.mark.slow
COUNTING = "Counting: 1, 2, 3, 4, 5, 6,"


@pytest.fixture(scope="module")
def model(small_model):
    return load(EngineConfig(os.fspath(small_model), window=1024), NativeLog())


@pytest.fixture
def run(model):
    model.context.keep(0)

    def run(prompt, tokens=9, interrupted=lambda: False, **options):
        request = Generate(prompt, Sampling(max_tokens=tokens), **options)
        events = list(generate(model.vocabulary, model.context, request, interrupted))
        return "".join(event.text for event in events if isinstance(event, Text)), events[-1]

    return run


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


def test_a_model_that_cannot_drop_its_end_starts_over(run, monkeypatch):
    expected, _ = run(COUNTING)
    monkeypatch.setattr(llama_cpp, "llama_memory_seq_rm", lambda *_: False)
    text, end = run(COUNTING)
    assert (text, end.cached_tokens) == (expected, 0)
    _, appended = run(COUNTING + text + " 10,")
    assert appended.cached_tokens > end.prompt_tokens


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
    monkeypatch.setattr(
        model.context, "evaluate", lambda t, i: batches.append(len(t)) or evaluate(t, i)
    )
    grammar = r'start: "{\"the capital city of France\": \"" /[A-Z][a-z]+/ "\"}"'
    text, end = run("As JSON:\n", tokens=40, grammar=grammar)
    assert json.loads(text) == {"the capital city of France": "Paris"}
    assert len(batches) < end.output_tokens - 3


def test_a_token_that_overshoots_the_trigger_is_cut_back(run):
    text, _ = run("The capital of France is", grammar='start: "!" /[0-9]/', trigger="Pa")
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
