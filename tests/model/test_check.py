"""`model check`, and templates and models that cannot chat."""

import json

import pytest
from langchain_core.messages import HumanMessage

from deskmate.cli.models import check_model
from deskmate.engine.messages import ChatFormat
from deskmate.errors import DeskmateError
from deskmate.model.formats import sandbox
from deskmate.model.template import ChatTemplate
from deskmate.model_store.obtain import choose_model
from deskmate.model_store.store import ModelStore
from tests.support.turns import Heard

PLAIN = "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}"
WITH_TOOLS = (
    "{{ tools | tojson if tools }}{% for m in messages %}<|{{ m.role }}|>{{ m.content }}"
    "{% for c in m.tool_calls %}<call>{{ c.function.name }} {{ c.function.arguments | tojson }}"
    "</call>{% endfor %}<|end|>{% endfor %}{{ '<|assistant|>' if add_generation_prompt }}"
)


@pytest.fixture
def checked(capsys):
    def checked(file):
        check_model(str(file), as_json=True)
        return json.loads(capsys.readouterr().out)

    return checked


@pytest.mark.parametrize(
    ("source", "chat", "tools", "words"),
    [
        (WITH_TOOLS, True, True, '<call>grep {"pattern": "x"}</call>'),
        ("\ufeff" + WITH_TOOLS, True, True, "<call>grep"),
        (PLAIN, True, False, "answers under the `guided` profile"),
        ("{{ raise_exception('No chat today') }}", False, False, "No chat today"),
        ("{{ 1 / 0 }}", False, False, "division by zero"),
        ("{% if %}", False, False, "is broken"),
        ("{{ ''.__class__.__mro__ }}", False, False, "unsafe"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", False, False, "recursion"),
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            False,
            False,
            "loops without end",
        ),
        ("Hello.", False, False, "leaves out what the user says"),
        ("", False, False, "no chat template"),
    ],
)
def test_a_template_is_judged_with_reasons(checked, root, monkeypatch, source, chat, tools, words):
    monkeypatch.setattr(sandbox, "_SECONDS", 0.3)
    (root / "a.jinja").write_text(source, "utf-8")
    found = checked(root / "a.jinja")
    assert (found["chat"], found["tools"], found["infill"]) == (chat, tools, False)
    assert words in found["reasons"]["tools" if chat else "chat"]


def test_a_model_with_no_tool_format_is_taught_one():
    tools = [{"function": {"name": "grep", "description": "Finds text."}}]
    prompt = ChatTemplate(ChatFormat(PLAIN, "", "", ())).render([HumanMessage("Hi")], tools)
    assert "- grep(): Finds text." in prompt
    assert '<tool_call>[{"name": "TOOL"' in prompt


@pytest.mark.slow
def test_a_gguf_is_judged_by_its_header(checked, small_model, embedding_model, vocabularies):
    small, base = checked(small_model), checked(vocabularies / "ggml-vocab-starcoder.gguf")
    assert (small["chat"], small["tools"], small["infill"]) == (True, False, False)
    assert (base["chat"], base["infill"]) == (False, True)
    assert "base model" in base["reasons"]["chat"]
    assert "is an embedding model" in checked(embedding_model)["reasons"]["chat"]


@pytest.mark.slow
async def test_an_embedding_model_is_refused_as_the_chat_model(embedding_model, folders):
    with pytest.raises(DeskmateError, match="Name it in `embedding_model`"):
        await choose_model(ModelStore(folders.models), str(embedding_model), Heard())
