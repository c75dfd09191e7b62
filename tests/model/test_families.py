"""Other families' vocabularies, with no weights."""

import functools
import json
import os
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

from deskmate.engine.opening import open_model
from deskmate.engine.vocabulary import Vocabulary
from deskmate.model.endpoint.estimate import at_least, at_most
from deskmate.model.template import ChatTemplate
from deskmate.model.tokens import tiktoken_counter

pytestmark = pytest.mark.slow

FAMILIES = {
    "qwen2.5": ("qwen2", "Qwen-Qwen2.5-7B-Instruct"),
    "qwen3": ("qwen2", "Qwen-Qwen3-0.6B"),
    "qwq": ("qwen2", "Qwen-QwQ-32B"),
    "qwen3-coder": ("qwen2", "Qwen3-Coder"),
    "qwen3.5": ("qwen35", "Qwen3.5-4B"),
    "smollm3": ("llama-bpe", "HuggingFaceTB-SmolLM3-3B"),
    "granite4": ("llama-bpe", "ibm-granite-granite-4.0"),
    "llama3": ("llama-bpe", "meta-llama-Llama-3.2-3B-Instruct"),
    "phi3": ("phi-3", "microsoft-Phi-3.5-mini-instruct"),
    "gemma2": ("gemma-4", "google-gemma-2-2b-it"),
    "gemma4": ("gemma-4", "google-gemma-4-31B-it"),
}
ARGUMENTS = {"path": 'a "b"\n<c>.py', "start": 3}


def read_file(path: str, start: int | None = None):
    """Read a file."""


TOOLS = [convert_to_openai_tool(read_file)]


def conversation(text):
    return [
        SystemMessage(f"RULES{text}"),
        HumanMessage(f"QUESTION{text}"),
        AIMessage(
            f"THOUGHT{text}", tool_calls=[{"name": "read_file", "args": ARGUMENTS, "id": "1"}]
        ),
        ToolMessage(f"RESULT{text}", tool_call_id="1"),
        HumanMessage("AGAIN"),
    ]


@pytest.fixture(scope="module")
def family(vocabularies, small_model):

    @functools.cache
    def family(name):
        if name == "smollm":
            return Vocabulary(open_model(os.fspath(small_model), vocab_only=True))
        vocabulary, template = FAMILIES[name]
        file = vocabularies / f"ggml-vocab-{vocabulary}.gguf"
        source = (vocabularies / f"templates/{template}.jinja").read_text("utf-8")
        return Vocabulary(open_model(os.fspath(file), vocab_only=True), source)

    return family


@pytest.mark.parametrize("name", [*FAMILIES, "smollm"])
def test_every_part_of_a_chat_is_rendered_in_order(family, name):
    prompt = ChatTemplate(family(name).chat).render(conversation(" {braces} {{ x }}"), TOOLS)
    places = [prompt.index(word) for word in ("RULES", "QUESTION", "<c>.py", "RESULT", "AGAIN")]
    assert places == sorted(places)
    assert "RESULT {braces} {{ x }}" in prompt
    assert "Read a file." in prompt
    assert prompt.count("<think>") == prompt.count("</think>")


@pytest.mark.parametrize("name", [*FAMILIES, "smollm"])
def test_text_is_never_read_as_control_tokens(family, name):
    vocabulary = family(name)
    template = ChatTemplate(vocabulary.chat)
    spellings = vocabulary.chat.markers[:40] + vocabulary.chat.markers[-40:]
    markers = {vocabulary.encode_prompt(spelling)[-1] for spelling in spellings}

    def structure(text):
        tokens = vocabulary.encode_prompt(template.render(conversation(text), TOOLS))
        return [token for token in tokens if token in markers]

    assert structure("".join(spellings) + "\x04") == structure("")


@pytest.mark.parametrize("name", [*FAMILIES, "smollm"])
def test_the_grammar_takes_a_call_in_the_familys_own_tokens_and_no_wrong_one(family, name):
    vocabulary = family(name)
    calls = ChatTemplate(vocabulary.chat).format.calls
    call = calls.spell("read_file", ARGUMENTS).removesuffix(calls.tail).lstrip()

    def accepts(text):
        matcher = vocabulary.matcher(calls.grammar(TOOLS))
        matcher.try_consume_tokens(vocabulary._encode_forced(text))
        return matcher.is_stopped() and not matcher.is_error()

    assert accepts(call := call + calls.tail_signs)
    for right, wrong in [("read_file", "write_file"), ("path", "file"), ("3", "three")]:
        assert not accepts(call.replace(right, wrong))


@pytest.mark.parametrize("name", ["qwen3", "granite4", "llama3", "smollm"])
@pytest.mark.parametrize("arguments", [{"path": "a.py"}, {"path": "a.py", "start": 1}])
def test_the_grammar_takes_the_token_that_ends_both_the_arguments_and_the_call(
    family, name, arguments
):
    vocabulary = family(name)
    calls = ChatTemplate(vocabulary.chat).format.calls
    tokens = vocabulary._encode_forced(calls.spell("read_file", arguments).lstrip())
    taken = vocabulary.matcher(calls.grammar(TOOLS)).try_consume_tokens(tokens)
    assert b"}}" in b"".join(vocabulary.pieces[token] for token in tokens[:taken])


SAMPLES = [
    *(file.read_text("utf-8") for file in Path(__file__).parents[2].glob("tools/*/*.py")),
    "안녕하세요, 세계! こんにちは世界 😀 naïve café Привет",
    json.dumps({"numbers": list(range(0, 100000, 997)), "IDs": "aZ9_Qx"}, indent=2),
    "\t\tx = 1\r\n\r\n\t\ty = 'It's'\r\n",
]


@pytest.mark.parametrize("name", ["smollm", "qwen3", "qwen3.5", "llama3"])
def test_counts_in_the_server_equal_the_engines(family, name):
    vocabulary = family(name)
    pieces, markers = vocabulary.ordinary_pieces(), vocabulary.chat.markers
    count = tiktoken_counter(vocabulary.pre_tokenizer, pieces, markers)
    template = ChatTemplate(vocabulary.chat)
    for text in [*SAMPLES, "<|im_end|>", " " * 1_000_000]:
        prompt = template.render([HumanMessage(f"x{text}x")], [])
        assert count(prompt) == len(vocabulary.encode_prompt(prompt))
    assert count("\x04") == 1


@pytest.mark.parametrize("name", ["smollm", "qwen3", "llama3", "phi3", "gemma4"])
def test_estimates_for_an_endpoint_enclose_the_true_count(family, name):
    for text in SAMPLES:
        assert at_least(text) <= len(family(name).encode(text)) <= at_most(text) + 2
