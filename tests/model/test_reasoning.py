"""Thoughts are their own stream, on our engine and on a server."""

import pytest
from langchain_core.messages import HumanMessage

from deskmate.engine import messages as engine
from deskmate.engine.client import EngineClient
from deskmate.errors import DeskmateError
from deskmate.model.chat import LONGEST_THOUGHT, thought_in
from deskmate.model.local import LocalChatModel
from deskmate.model.template import ChatTemplate
from tests.support.editors import reasons
from tests.support.fake_server import call, text
from tests.support.turns import Heard

THINKER = (
    "{% for m in messages %}<|{{ m.role }}|>"
    "{% if m.reasoning_content %}<think>\n{{ m.reasoning_content }}\n</think>\n\n{% endif %}"
    "{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>OPENING{% endif %}"
)


class ScriptedEngine(EngineClient):
    def __init__(self, replies):
        self.replies, self.requests = list(replies), []

    async def stream(self, request):
        self.requests.append(request)
        reply, _, reason = self.replies.pop(0).partition("…")
        yield engine.Text(reply)
        yield engine.Finished(reason or "stop", 9, 0, 1)


def local(opening, *replies):
    template = ChatTemplate(engine.ChatFormat(THINKER.replace("OPENING", opening), "", "", ()))
    client = ScriptedEngine(replies)
    parts = {"client": client, "template": template, "counter": len}
    return LocalChatModel(model="m", device="", window=32768, **parts), client.requests


@pytest.mark.parametrize(
    ("opening", "replies"), [("<think>\n", ["Hm.\n", "Two."]), ("", ["<think>", "\nHm.", "Two."])]
)
async def test_a_thought_has_room_of_its_own_and_the_reply_its_start(opening, replies):
    model, requests = local(opening, *replies)
    reply = await model.ainvoke("Sum?", thinks=True, max_tokens=20, reply_start="It is: ")
    assert (reply.text, thought_in(reply).strip()) == ("It is: Two.", "Hm.")
    assert [r.sampling.max_tokens for r in requests[-2:]] == [LONGEST_THOUGHT, 20]
    assert requests[-1].prompt.endswith("<think>\nHm.\n</think>\n\nIt is: ")


@pytest.mark.parametrize(("opening", "first"), [("<think>\n", []), ("", ["<think>"])])
async def test_with_reasoning_off_a_thought_is_closed_as_it_opens(opening, first):
    model, requests = local(opening, *first, "Two.")
    reply = await model.ainvoke("Sum?")
    assert (reply.text, thought_in(reply)) == ("Two.", "")
    assert requests[-1].prompt.endswith("<think>\n\n</think>\n\n")


async def test_a_model_that_shares_a_thinkers_template_is_not_made_to_think():
    model, requests = local("", "Tw", "Two.")
    assert (await model.ainvoke([HumanMessage("Sum?")], thinks=True)).text == "Two."
    assert "<think>" not in requests[-1].prompt


async def test_an_endless_thought_is_ended_and_the_user_is_told():
    model, _ = local("<think>\n", "Hm, hm…length", "Two.")
    reply = await model.ainvoke("Sum?", thinks=True)
    assert reply.text == "Two."
    assert "cut short" in reply.response_metadata["notices"][0]


async def test_a_servers_thoughts_are_streamed_sent_back_within_the_turn_and_not_stored(fake, ask):
    look = reasons("Where is it?", call("read_file", {"path": "port.py"}))
    fake.script += [look, reasons("There.", text("8123.")), text("Yes.")]
    turn = await ask("Which port?", heard := Heard())
    assert (turn.answer, turn.reasoning) == ("8123.", "Where is it?\n\nThere.")
    assert heard.of("reasoning") == ["Where is it?", "There."]
    assert fake.requests[1]["messages"][-2]["reasoning_content"] == "Where is it?"
    await ask("Sure?")
    assert "Where is it?" not in str(fake.requests[-1])


@pytest.mark.parametrize(
    "thinking",
    [
        lambda said, **how: reasons("Let me see.", text(said, **how)),
        lambda said, **how: text(f"<think>Let me see.{said and '</think>'}{said}", **how),
    ],
)
async def test_thoughts_do_not_use_up_a_short_actions_limit(fake, ask, write, thinking):
    write({"a.py": "def one():\n    return 1\n"})
    fake.script += [thinking("", finish="length"), thinking("Return one."), thinking("Give one.")]
    turn = await ask("/docstring @one")
    assert turn.proposal.files[0].after == 'def one():\n    """Return one."""\n    return 1\n'
    await ask("/docstring @one")
    short, roomy, known = (request["max_tokens"] for request in fake.requests)
    assert short < 500 < 5000 < min(roomy, known)


@pytest.mark.parametrize(("setting", "thinks"), [("on", True), ("off", False), ("auto", True)])
async def test_the_setting_reaches_the_server(fake, ask, monkeypatch, setting, thinks):
    monkeypatch.setenv("DESKMATE_REASONING", setting)
    fake.script.append(text("8123."))
    await ask("Which port?")
    assert fake.requests[0]["chat_template_kwargs"] == {"enable_thinking": thinks}


async def test_a_thought_with_no_tag_that_is_cut_off_is_no_answer(fake, ask):
    fake.script += [text("Let me see.\n</think>\n8123."), text("Hm, or is it", "length")]
    assert (await ask("Which port?")).answer == "8123."
    with pytest.raises(DeskmateError, match="used up `max_tokens`"):
        await ask("Sure?")
