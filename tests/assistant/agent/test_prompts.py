"""What the agent is given, and what becomes of its answer."""

import itertools

import pytest

from deskmate.assistant.turn.request import Focus
from tests.support.shop import FILES, NUMBERED, PORT, cited
from tests.support.turns import calls, says


@pytest.fixture(autouse=True)
def files(write):
    write(FILES)


async def test_the_usual_question_costs_one_call_and_the_profile_is_named(agent):
    turn = await agent.ask(PORT, says("8123."))
    assert ("LISTEN_PORT = 8123" in agent.prompt, cited(turn)) == (True, ["shop/server.py"])
    assert agent.statuses[-1].profile == "agent"
    assert "Profile: agent, since the model has 30.0" in (await agent.ask("/trace")).answer


@pytest.mark.parametrize("question", ["How long does a Kafka session last?", "Who calls deliver?"])
async def test_its_answer_is_never_replaced(agent, write, question):
    write({"session.py": "LIFETIME = timedelta(hours=1)\n"})
    turn = await agent.ask(question, says("3600 seconds."))
    assert (turn.answer, turn.ending, turn.notices) == ("3600 seconds.", "answered", [])


async def test_mentions_instructions_and_the_selection_always_reach_it(agent, write, root):
    write({"CONTRIBUTING.md": "No tabs.\n", "AGENTS.md": "Say olé.", "rows.py": NUMBERED})
    focus = Focus("mail.py", root / "shop/mail.py", lines=(3, 3))
    text = f"Review my changes. {'So. ' * 600}Go by @CONTRIBUTING.md and @rows.py"
    await agent.ask(text, says("Fine."), focus=focus)
    assert all(s in agent.prompt for s in ("No tabs.", "Say olé.", "500: row_500", "timeout=45"))


async def test_a_secret_file_that_is_merely_open_is_not_sent(agent, write, root):
    write({".env": "KEY=zebra"})
    turn = await agent.ask(PORT, says("8123."), focus=Focus(".env", root / ".env", cursor=1))
    assert ("zebra" in agent.prompt, turn.notices) == (False, [])


async def test_a_long_turn_fits_and_drops_old_results_in_large_steps(agent, write, folders):
    write({"rows.py": NUMBERED, "AGENTS.md": "Say olé."})
    agent.model.window = 8192
    await agent.ask("We call it Zanzibar.", says("Noted."), thread="t")
    reads = [calls("read_file", path="rows.py", start=n, end=n + 120) for n in range(1, 29)]
    turn = await agent.ask("Read all of @README.md", *reads, says("Read."), thread="t")
    prompts = [messages for messages, _ in agent.model.requests]
    for messages, options in agent.model.requests:
        assert agent.model.count_prompt(messages, options["tools"]) + options["max_tokens"] <= 8192
    assert all(f"row_{n} " in messages[-1].text for n, messages in enumerate(prompts[1:], 1))
    breaks = sum(later[: len(earlier)] != earlier for earlier, later in itertools.pairwise(prompts))
    assert 1 <= breaks <= 5
    assert all(text in agent.prompt for text in ("Zanzibar", "Sells hats.", "Say olé."))
    assert (turn.ending, "left out" in turn.notices[0]) == ("answered", True)


async def test_long_calls_make_room_too(agent):
    agent.model.window = 4096
    made = [calls("propose_edit", path=f"{n}.txt", old="", new=NUMBERED[:5000]) for n in range(8)]
    turn = await agent.ask("Write the tables", *made, says("Done."))
    assert (len(turn.proposal.files), "results were left out" in agent.prompt) == (8, True)


async def test_what_was_read_is_given_to_the_drafter_without_its_numbers(agent, write):
    write({"hats.py": "SIZE = 7\nBRIM = 2\n"})
    await agent.ask("Make it wider", calls("read_file", path="hats.py"), says("How wide?"))
    assert agent.model.requests[-1][1]["copies"][0] == "SIZE = 7\nBRIM = 2"
