"""The steps of a turn, its limits, and what later turns keep of it."""

import pytest

from deskmate.assistant.threads.history import History
from tests.support.port_server import FILES, INVOICES, PORT, SERVER, places
from tests.support.turns import calls, garbles, says


@pytest.fixture(autouse=True)
def files(write):
    write(FILES)


async def test_steps_are_shown_as_they_happen_and_thoughts_are_not_the_answer(agent):
    turn = await agent.ask(
        PORT,
        calls("read_file", "Let me look.", path="server.py", start=3, end=3),
        says("See server.py:3."),
        unsaved={"server.py": SERVER.replace("8123", "9000")},
    )
    assert agent.observations == ["3: LISTEN_PORT = 9000"]
    kinds = [event[0] for event in agent.heard.events]
    assert kinds == ["thread", "step", "result", *["text"] * 3, "step", "result", *["text"] * 4]
    assert (turn.answer, places(turn)) == ("See server.py:3.", [("server.py", 3, 3)])
    assert (turn.usage.cached_tokens, turn.usage.output_tokens) == (2, 4)


async def test_what_was_not_read_is_neither_cited_nor_linked(agent):
    answer = "See [it](made/up.py), made/up.py:3, server.py:7 and `f[0](x)`."
    turn = await agent.ask(INVOICES, calls("read_file", path="server.py", end=1), says(answer))
    assert places(turn) == []
    other = await agent.ask(INVOICES, says("In <file:///up.py>, see [1].\n\n[1]: made/up.py"))
    assert other.answer == "In /up.py, see [1].\n\n[1] made/up.py"
    assert turn.answer == "See it, made/up.py:3, server.py:7 and `f[0](x)`."


@pytest.mark.parametrize(
    ("setting", "script", "ending"),
    [
        ("max_steps = 2", [calls("grep", pattern="a"), calls("grep", pattern="b")], "out_of_steps"),
        ("max_seconds = 1e-9", [calls("grep", pattern="a")], "out_of_time"),
        ("", [calls("grep", "Again.", pattern="a")] * 3, "repeated_call"),
        ("", [garbles(), garbles()], "broken_call"),
    ],
)
async def test_at_a_limit_it_still_answers(agent, folders, setting, script, ending):
    folders.settings.write_text(setting)
    turn = await agent.ask(INVOICES, *script, says("So far, nothing."))
    assert (turn.ending, turn.answer) == (ending, "So far, nothing.")
    assert agent.model.requests[-1][1]["tool_choice"] == "none"
    assert "found so far" in turn.notices[-1]


async def test_a_model_that_will_only_call_tools_still_ends_in_words(agent):
    turn = await agent.ask(
        "What does start_server do?", *[calls("read_file", path="server.py")] * 4
    )
    assert turn.answer == "I could not work out an answer. I read: server.py."


async def test_a_thread_resumes_after_a_restart_with_its_prefix_unchanged(agent, folders, root):
    first = await agent.ask(PORT, calls("grep", pattern="os"), says("8123."))
    before = agent.messages
    agent.restart()
    turn = await agent.ask(INVOICES, says("As server.py:3 says."), thread=first.thread)
    assert agent.messages[: len(before)] == before
    assert places(turn) == [("server.py", 3, 3)]
    assert [(t.title, t.turns) for t in History(folders, root).summaries()] == [(PORT, 2)]


@pytest.mark.parametrize("added", [{"server.py": SERVER + "LISTEN_PORT = 1\n"}, {"new.py": ""}])
async def test_an_addition_outdates_what_was_read_or_listed(agent, write, added):
    await agent.ask(PORT, calls("read_file", path="*"), says("So."), thread="t")
    write(added)
    await agent.ask(INVOICES, says("So."), thread="t")
    assert (agent.observations, "Out of date" in agent.prompt) == ([], True)


async def test_every_prompt_fits_and_the_user_hears_what_was_left_out(agent, write, folders):
    folders.settings.write_text('profile = "agent"')
    write({"long.txt": "some words on a line\n" * 2000})
    agent.model.window = 1600
    notices = []
    for _ in range(5):
        reads = [calls("read_file", path="long.txt", start=start) for start in (1, 500, 900)]
        notices += (await agent.ask(INVOICES, *reads, says("word " * 90), thread="t")).notices
        for messages, options in agent.model.requests:
            size = agent.model.count_prompt(messages, options["tools"])
            assert size + options["max_tokens"] <= 1600
    for part in ("of long.txt were left out", "did not fit the prompt", "fit the model's window"):
        assert any(part in notice for notice in notices)
