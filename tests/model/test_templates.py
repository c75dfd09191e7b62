"""Every chat template in llama.cpp's source: render, constrain, parse, and render again."""

import os
import re

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

from deskmate.engine.messages import ChatFormat
from deskmate.engine.opening import open_model
from deskmate.engine.vocabulary import Vocabulary
from deskmate.errors import DeskmateError
from deskmate.model.chat import THOUGHT
from deskmate.model.formats.atoms import CALL_ID, NAME
from deskmate.model.reply_filter import ReplyFilter
from deskmate.model.template import ChatTemplate
from scripts import families

pytestmark = pytest.mark.slow

POPULAR = re.compile(
    "gpt-oss|gemma-4|Llama-3|mistralai|Mistral-Small|Devstral|GLM|deepseek|Qwen3-Coder|Qwen3.5"
    "|Qwen2.5|granite-4|Hermes|Seed|Kimi|MiniMax"
)
NO_CHAT = re.compile("tts|translategemma", re.IGNORECASE)
ARGUMENTS = {
    "path": "a b/é.py",
    "new": '\n    if a < b and c["d"]:\n\t\treturn {\'e\': "\\n"}  # <i> & 😀\n',
    "line": 3,
    "everywhere": True,
    "tags": ["x", "y z"],
}


def edit(path: str, new: str, line: int = 1, everywhere: bool = False, tags: list[str] = ()):
    """Change a file."""


def edit_all(pattern: str):
    """Change every file."""


TOOLS = [convert_to_openai_tool(tool) for tool in (edit, edit_all)]
ASKED = [SystemMessage("RULES"), HumanMessage("QUESTION")]


def after(name, arguments):
    call = {"name": name, "args": arguments, "id": "1"}
    return [*ASKED, AIMessage("", tool_calls=[call]), ToolMessage("RESULT", tool_call_id="1")]


@pytest.fixture(scope="module")
def sources(vocabularies):
    return {f.stem: f.read_text("utf-8") for f in sorted(vocabularies.glob("templates/*.jinja"))}


@pytest.fixture(scope="module")
def templates(sources):
    chatting = {name: source for name, source in sources.items() if not NO_CHAT.search(name)}
    return {
        n: ChatTemplate(ChatFormat(source, "<s>", "</s>", ())) for n, source in chatting.items()
    }


@pytest.fixture(scope="module")
def vocabulary(vocabularies):
    file = os.fspath(vocabularies / "ggml-vocab-qwen2.gguf")
    return Vocabulary(open_model(file, vocab_only=True))


def decoded(template, vocabulary, written):
    """What the engine lets through of a reply, and the call that is read from that."""
    calls = template.format.calls
    start = re.search(calls.trigger(TOOLS), written)
    body = written[start.start() :].lstrip().encode()
    matcher = vocabulary.matcher(calls.grammar(TOOLS))
    taken = matcher.try_consume_tokens(vocabulary.encode_bytes(body))
    matcher.consume_tokens(matcher.compute_ff_tokens())  # Apriel's tail varies with the call's id
    assert matcher.is_stopped(), body[taken:]
    sieve = ReplyFilter([template.format.speech], ["edit", "edit_all"], calls.trigger(TOOLS))
    said = [sieve.feed(character) for character in body[:taken].decode()]
    assert not "".join(each.text for each in said)
    assert sieve.is_call_meant
    return calls.parse(sieve.markup, TOOLS)


def reply_in(template, prompt):
    """From where the call's head stands in the template's own rendering."""
    head = re.escape(template.format.calls.head.strip()).replace(NAME, "edit")
    return re.search(
        f"(?s){head.replace(CALL_ID, '[a-z0-9]+')}.*", prompt.rpartition("QUESTION")[2]
    )[0]


def test_every_template_gives_back_the_call_that_it_wrote(templates, vocabulary, subtests):
    for name, template in templates.items():
        with subtests.test(name):
            prompt = template.render(after("edit", ARGUMENTS), TOOLS)
            call = decoded(template, vocabulary, reply_in(template, prompt))
            assert call == ("edit", ARGUMENTS)
            assert template.render(after(*call), TOOLS) == prompt
            assert "RESULT" in prompt
            assert "Change every file." in prompt


def test_nine_in_ten_and_all_popular_families_keep_their_own_format(templates, sources):
    with_tools = [name for name in templates if "tool_calls" in sources[name]]
    taught = [name for name in with_tools if templates[name].format.why_taught]
    assert len(with_tools) > 65
    assert len(taught) <= len(with_tools) / 10
    assert [name for name in taught if POPULAR.search(name)] == []


@pytest.mark.parametrize("thinks", [False, True])
def test_every_template_takes_a_whole_thread(templates, thinks, subtests):
    calls = [{"name": "edit_all", "args": {"pattern": word}, "id": word} for word in ("P1", "P2")]
    thread = [
        *ASKED,
        AIMessage("ANSWER"),
        HumanMessage("SECOND"),
        AIMessage("I will look.", tool_calls=calls, additional_kwargs={THOUGHT: "Hm."}),
        ToolMessage("R1", tool_call_id="P1"),
        ToolMessage("R2", tool_call_id="P2"),
        SystemMessage("MORE RULES"),
        HumanMessage("THIRD"),
    ]
    for name, template in templates.items():
        with subtests.test(name):
            prompt = template.render(thread, TOOLS, thinks)
            words = ("QUESTION", "ANSWER", "SECOND", "P1", "R1", "P2", "R2", "THIRD")
            places = [prompt.rindex(word) for word in words]
            assert places == sorted(places)
            assert "MORE RULES" in prompt


def test_no_template_lets_a_thought_into_the_answer(templates, subtests):
    thinking = {
        name: each.format.speech for name, each in templates.items() if each.format.can_think
    }
    assert {"openai-gpt-oss-120b", "google-gemma-4-31B-it", "ByteDance-Seed-OSS"} < set(thinking)
    for name, speech in thinking.items():
        with subtests.test(name):
            sieve = ReplyFilter([speech], [])
            reply = f"{speech.opening}Hm.{speech.closing}{speech.lead}It is 2.{speech.end}"
            said = [*map(sieve.feed, reply), sieve.flush()]
            assert "".join(each.text for each in said) == "It is 2."
            assert "".join(each.thought for each in said) == "Hm."


def test_a_template_that_is_for_speech_or_translation_says_so(sources):
    for name in filter(NO_CHAT.search, sources):
        with pytest.raises(DeskmateError, match="choose another model"):
            ChatTemplate(ChatFormat(sources[name], "<s>", "</s>", ()))


def test_the_manuals_table_of_families_is_current(vocabularies):
    assert families.table(vocabularies / "templates") in families.PAGE.read_text("utf-8")
