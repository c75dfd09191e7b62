import asyncio

import pytest

from deskmate.errors import DeskmateError
from tests.support.orders import EVENTS, FILES, after, on_disk
from tests.support.turns import calls, hangs, says
from tests.support.waiting import until

READ = calls("read_file", path="shop/events.py")


def add(name):
    return calls(
        "propose_edit", path="shop/events.py", old="\n\n\ndef", new=f"\n{name} = 1\n\n\ndef"
    )


def with_events(*names, text=EVENTS):
    added = "".join(f"\n{name} = 1" for name in names)
    return {"shop/events.py": text.replace("\n\n\ndef", f"{added}\n\n\ndef")}


@pytest.fixture
async def first(agent, write):
    write(FILES)
    return (
        await agent.ask("Add a held event", READ, add("HELD"), says("Done."), thread="t")
    ).proposal


async def test_a_follow_up_builds_on_the_pending_proposal_and_takes_its_place(agent, first):
    before = agent.messages
    turn = await agent.ask("and one for refunds", READ, add("REFUNDED"), says("Done."), thread="t")
    assert "3: HELD = 1" in agent.observations[-2]
    assert after(turn) == with_events("HELD", "REFUNDED")
    assert (turn.replaces, list(agent.assistant.pending)) == (first.id, [turn.proposal.id])
    assert agent.messages[: len(before)] == before


async def test_it_does_so_after_a_restart_and_after_typing_elsewhere(agent, first):
    agent.restart()
    typed = {"shop/events.py": f"# typed\n{EVENTS}"}
    turn = await agent.ask("and refunds", add("REFUNDED"), says("Done."), thread="t", unsaved=typed)
    assert after(turn) == with_events("HELD", "REFUNDED", text=typed["shop/events.py"])


async def test_a_proposal_that_was_applied_by_hand_is_not_made_again(agent, first, write):
    write(with_events("HELD"))
    turn = await agent.ask("and refunds", add("REFUNDED"), says("Done."), thread="t")
    assert [hunk.new for hunk in turn.proposal.hunks] == [["REFUNDED = 1"]]


async def test_a_proposal_accepted_during_the_follow_up_is_not_made_again(agent, first):
    done = says("Done.", meanwhile=lambda: agent.assistant.pending[first.id].record("applied"))
    turn = await agent.ask("and refunds", add("REFUNDED"), done, thread="t")
    assert ([hunk.new for hunk in turn.proposal.hunks], turn.replaces) == ([["REFUNDED = 1"]], None)


@pytest.mark.parametrize(("text", "thread"), [("Add a held event", "t"), ("Add refunds", "other")])
async def test_a_retry_and_another_thread_start_afresh(agent, first, text, thread):
    assert after(await agent.ask(text, add("X"), says("Done."), thread=thread)) == with_events("X")


async def test_a_question_leaves_the_proposal_pending(agent, first):
    turn = await agent.ask("Actually, never mind", says("All right."), thread="t")
    assert (turn.proposal, turn.replaces, list(agent.assistant.pending)) == (None, None, [first.id])


async def test_the_model_can_take_a_proposal_back(agent, first):
    turn = await agent.ask("Never mind", calls("discard_changes"), says("Gone."), thread="t")
    assert (turn.proposal, turn.replaces, agent.assistant.pending) == (None, first.id, {})
    assert after(await agent.ask("Add x", add("X"), says("Done."), thread="t")) == with_events("X")


@pytest.mark.parametrize("outcome", ["declined", "applied"])
async def test_the_model_is_told_what_became_of_it(agent, first, write, outcome):
    agent.assistant.pending[first.id].record(outcome)
    write(with_events("HELD") if outcome == "applied" else {})
    turn = await agent.ask("Add x", add("X"), says("Done."), thread="t")
    assert f"(Proposal: {outcome}.)" in [m for m in agent.messages if m.type == "human"][-1].text
    assert [hunk.new for hunk in turn.proposal.hunks] == [["X = 1"]]


@pytest.mark.parametrize("end", [hangs("Now"), DeskmateError("The server stopped.")])
async def test_a_turn_that_is_cut_short_loses_nothing(agent, first, root, end):
    task = asyncio.create_task(agent.ask("and refunds", add("REFUNDED"), end, thread="t"))
    await asyncio.sleep(0)
    await until(lambda: not agent.model.script)
    if isinstance(end, dict):
        task.cancel()
    with pytest.raises((asyncio.CancelledError, DeskmateError)):
        await task
    assert (on_disk(root), list(agent.assistant.pending)) == (FILES, [first.id])
    turn = await agent.ask("continue", add("X"), says("Done."), thread="t")
    assert (after(turn), turn.replaces) == (with_events("HELD", "REFUNDED", "X"), first.id)


async def test_a_turn_at_its_limit_proposes_what_it_has_and_can_be_continued(agent, first, folders):
    folders.settings.write_text("max_steps = 2")
    turn = await agent.ask("Add three", add("A"), add("B"), says("C is left."), thread="t")
    assert (turn.ending, after(turn)) == ("out_of_steps", with_events("HELD", "A", "B"))
    turn = await agent.ask("continue", add("C"), says("Done."), thread="t")
    assert after(turn) == with_events("HELD", "A", "B", "C")


async def test_saying_continue_twice_is_no_retry(agent, first):
    for name in "AB":
        turn = await agent.ask("continue", add(name), says("More to do."), thread="t")
    assert after(turn) == with_events("HELD", "A", "B")


async def test_a_proposal_outlives_its_turns_place_in_the_prompt(agent, first):
    agent.model.window = 4096
    for _ in range(6):
        await agent.ask("Go on", says(" ".join(map(str, range(1100)))), thread="t")
    turn = await agent.ask("Add x", add("X"), says("Done."), thread="t")
    assert ("did not fit" in turn.notices[0], after(turn)) == (True, with_events("HELD", "X"))


async def test_what_was_cut_short_goes_on_after_the_proposal_before_it_is_accepted(
    agent, first, write
):
    with pytest.raises(DeskmateError):
        await agent.ask("and refunds", add("REFUNDED"), DeskmateError("It stopped."), thread="t")
    agent.assistant.pending[first.id].record("applied")
    write(with_events("HELD"))
    turn = await agent.ask("continue", add("X"), says("Done."), thread="t")
    assert [hunk.new for hunk in turn.proposal.hunks] == [["REFUNDED = 1", "X = 1"]]


async def test_a_file_that_was_to_go_and_is_hidden_now_is_not_sent_again(agent, write):
    write({"clients.txt": "zebra\n"})
    script = calls("read_file", path="clients.txt"), calls("propose_delete", path="clients.txt")
    await agent.ask("Tidy up", *script, says("Done."), thread="t")
    write({".deskmateignore": "clients.txt"})
    await agent.ask("Thanks", says("Welcome."), thread="t")
    assert "zebra" not in agent.prompt


@pytest.mark.parametrize(
    ("proposing", "meanwhile"),
    [
        (calls("propose_delete", path="notes.txt"), {"notes.txt": "old\nand new\n"}),
        (calls("propose_rename", path="notes.txt", to="moved.txt"), {"moved.txt": "mine\n"}),
    ],
)
async def test_a_pending_move_or_deletion_takes_no_newer_text(agent, write, proposing, meanwhile):
    write(FILES | {"notes.txt": "old\n"})
    await agent.ask("Tidy the notes", proposing, says("Done."), thread="t")
    write(meanwhile)
    turn = await agent.ask("Add a held event", add("HELD"), says("Done."), thread="t")
    assert after(turn) == with_events("HELD")
    assert "notes.txt has changed" in turn.notices[0]
