"""A prompt fits, and the user is told what that cost."""

from tests.support.turns import calls, says

QUESTION = "Which port does the server listen on?"


async def test_a_quarter_of_the_window_stays_free_even_where_our_estimate_is_low(
    bench, write, monkeypatch
):
    count = type(bench.model).count_prompt
    monkeypatch.setattr(type(bench.model), "count_prompt", lambda *a: count(*a) + 90 * len(a[1]))
    write({"server.py": "LISTEN_PORT = 8123\n"})
    bench.model.window = 2048
    for _ in range(14):
        await bench.ask(QUESTION, says("It is 8123."), thread="t")
        [(messages, options)] = bench.model.requests
        assert bench.model.count_prompt(messages, options["tools"]) <= 1536


async def test_instructions_that_give_way_to_a_long_question_are_named(bench, write):
    write({"AGENTS.md": "Indent with tabs.\n" * 100})
    turn = await bench.ask(f"Thanks! {'word ' * 2150}", says("Fine."))
    assert "AGENTS.md had no room beside the question." in turn.notices


async def test_dropping_what_earlier_turns_read_is_said(agent, write):
    write({f"{n}.txt": f"some words on line {n}\n" * 170 for n in range(6)})
    agent.model.window, notices = 8192, []
    for n in range(6):
        read = calls("read_file", path=f"{n}.txt")
        notices += (await agent.ask(f"And part {n}?", read, says("Words."), thread="t")).notices
    assert "What earlier turns read was left out of the prompt." in notices
