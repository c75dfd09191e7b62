"""What real servers and their models do, and what is sent to them with nothing set."""

import pytest

from deskmate.model.profile import profile_of
from deskmate.settings import Settings
from tests.support.editors import reasons
from tests.support.fake_server import call, status, text

JSON = '{"name": "read_file", "arguments": {"path": "port.py", "end": 1}}'
LEAKED = [
    f"<tool_call>\n{JSON}\n</tool_call>",
    f"I will read it.\n<tool_call>[{JSON}]</tool_call>",
    f"```json\n{JSON}\n```",
    JSON.replace("arguments", "parameters"),
    f"[TOOL_CALLS][{JSON}]",
    '[TOOL_CALLS]read_file[ARGS]{"path": "port.py"}',
    "<tool_call>\n<function=read_file>\n<parameter=path>\nport.py\n</parameter>\n"
    "<parameter=end>\n1\n</parameter>\n</function>\n</tool_call>",
    '<|channel|>commentary to=functions.read_file <|constrain|>json<|message|>{"path":"port.py"}',
]
SAMPLING = {"temperature", "top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty"}


def ollama(size="8.0B", loaded=4096):
    facts = {"general.architecture": "qwen3", "qwen3.context_length": 40960}
    about = {"details": {"parameter_size": size}, "model_info": facts, "capabilities": ["tools"]}
    return {
        "/v1/models": {"data": [{"id": "m"}]},
        "/api/ps": {"models": [{"name": "m", "context_length": loaded}]},
        "/api/show": about,
    }


@pytest.mark.parametrize("markup", LEAKED)
@pytest.mark.parametrize("is_thought", [False, True])
async def test_a_call_in_the_text_or_a_thought_is_run(fake, ask, markup, is_thought):
    fake.script += [reasons(markup, text("")) if is_thought else text(markup), text("8123.")]
    turn = await ask()
    assert fake.requests[-1]["messages"][-1]["content"] == "1: LISTEN_PORT = 8123"
    assert turn.answer == "8123."


async def test_two_calls_in_the_text_are_both_run(fake, ask):
    fake.script += [text(f"{LEAKED[0]}\n{LEAKED[0].replace('1}', '2}')}"), text("8123.")]
    assert [step.arguments["end"] for step in (await ask()).steps[-2:]] == [1, 2]


async def test_a_call_that_was_only_thought_of_is_not_run(fake, ask):
    fake.script += [reasons(LEAKED[0], text("8123."))]
    assert "read_file" not in [step.tool for step in (await ask()).steps]


async def test_a_call_that_the_server_cannot_parse_goes_back_to_the_model(fake, ask):
    fake.script += [status(500, "error parsing tool call: raw='{'")]
    fake.script += [call("read_file", {"path": "port.py"}), text("8123.")]
    assert (await ask()).answer == "8123."
    assert "could not be read" in fake.requests[1]["messages"][-1]["content"]


async def test_a_server_gets_only_the_sampling_that_the_user_has_set(fake, ask, folders):
    fake.script += [text("8123.")] * 2
    await ask()
    assert SAMPLING.isdisjoint(fake.requests[-1])
    folders.settings.write_text('top_k = 20\nreasoning_effort = "low"\nendpoint_fields = {a = 1}')
    await ask()
    sent = fake.requests[-1]
    assert (sent["top_k"], sent["reasoning_effort"], sent["a"]) == (20, "low", 1)
    assert SAMPLING.intersection(sent) == {"top_k"}


@pytest.mark.parametrize(
    ("pages", "profile"),
    [
        (ollama("1.2B"), "guided"),
        (ollama("134.52M"), "guided"),
        (ollama("8x7B"), "agent"),
        (
            {
                "/v1/models": {
                    "data": [{"id": "m", "owned_by": "llamacpp", "meta": {"n_params": 10**9}}]
                },
                "/props": {"default_generation_settings": {"n_ctx": 32768}},
            },
            "guided",
        ),
    ],
)
async def test_the_profile_follows_the_size_that_the_server_tells(fake, opened, pages, profile):
    fake.pages = pages
    assert profile_of(await opened(), Settings()).name == profile


@pytest.mark.parametrize(("loaded", "window"), [(4096, 16384), (32768, 32768)])
async def test_ollama_is_asked_for_a_window_that_an_agent_can_work_in(fake, ask, loaded, window):
    fake.pages = ollama(loaded=loaded)
    reading = {"function": {"name": "read_file", "arguments": {"path": "port.py"}}}
    done = {"done": True, "done_reason": "stop", "prompt_eval_count": 20, "eval_count": 5}
    fake.script += [[{"message": {"thinking": "Hm.", "tool_calls": [reading]}}, done]]
    fake.script += [[{"message": {"content": "8123."}}, done], [{"message": {}}, done]]
    turn = await ask()
    *_, asked, result = fake.requests[1]["messages"]
    assert (asked["thinking"], asked["tool_calls"]) == ("Hm.", [reading])
    assert result == {"role": "tool", "content": "1: LISTEN_PORT = 8123", "tool_name": "read_file"}
    assert {each["options"]["num_ctx"] for each in fake.requests} == {window}
    assert (turn.answer, turn.notices) == ("8123.", [])


async def test_lm_studio_is_asked_to_load_such_a_window(fake, opened):
    def models():
        loads = [body for path, body in fake.posted if path == "/api/v1/models/load"]
        instances = [{"id": "m", "config": body} for body in loads]
        model = {"key": "m", "params_string": "30B-A3B", "max_context_length": 262144}
        return {"models": [model | {"loaded_instances": instances}]}

    fake.pages = {"/v1/models": {"data": [{"id": "m"}]}, "/api/v1/models": models}
    model = await opened()
    assert (model.window, model.parameters) == (16384, 30 * 10**9)


async def test_a_small_window_is_told_once_with_what_to_change(fake, ask):
    fake.pages = {"/v1/models": {"data": [{"id": "m", "owned_by": "llamacpp"}]}}
    fake.script += [text("8123.")] * 2
    assert "`-c 16384`" in (await ask()).notices[0]
    assert (await ask()).notices == []


async def test_a_call_that_is_only_shown_or_talked_about_is_not_run(fake, ask):
    fake.script += [text(f"It looks so:\n```\n{LEAKED[0]}\n```")]
    fake.script += [text(f"{LEAKED[0]} I will not repeat {JSON}"), text("8123.")]
    assert [step.tool for step in (await ask()).steps].count("read_file") == 1
