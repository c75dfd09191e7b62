import asyncio
import sqlite3
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskmate.assistant.threads import summarizing as idle
from deskmate.assistant.threads.history import History
from deskmate.errors import DeskmateError, UsageError
from deskmate_memory.errors import StoreError
from deskmate_memory.records import StoredStep, StoredTurn, Summary
from tests.support.turns import calls, chooses, hangs, says
from tests.support.waiting import until

FACT = "The staging port is 8123, «exactly» {so}"
GENERAL = "What is a monad?"


@pytest.fixture
def past(folders, root):
    return History(folders, root)


@pytest.fixture
def talk(past, bench):
    def talk(*questions, filler=0, thread="t"):
        bench.model.window = 2048
        for text in [*questions, *(f"Filler {n} " + "blah " * 30 for n in range(filler))]:
            past.threads.append(thread, StoredTurn(question=text, prompt=text, answer="Fine."))

    return talk


def on_disk(folders):
    return b"".join(file.read_bytes() for file in folders.memory.iterdir())


@settings(max_examples=40)
@given(
    strategy=st.sampled_from(["auto", "buffer", "window", "summary"]),
    window=st.integers(1024, 6000),
    turns=st.lists(st.tuples(*[st.integers(1, 900)] * 3), max_size=20),
    facts=st.lists(st.integers(1, 300), max_size=4),
    summary=st.integers(0, 900),
    asked=st.integers(1, 300),
    profile=st.sampled_from(["guided", "agent"]),
)
def test_any_prompt_fits_and_is_well_formed(
    bench, monkeypatch, tmp_path_factory, strategy, window, turns, facts, summary, asked, profile
):
    monkeypatch.setenv("DESKMATE_PROFILE", profile)
    window += 600 if profile == "agent" else 0
    monkeypatch.setenv("DESKMATE_MEMORY", strategy)
    bench.root, bench.model.window = tmp_path_factory.mktemp("any"), window
    (bench.root / "a.py").write_text("port = 1\n" * 900)
    past = History(bench.folders, bench.root)
    for q, o, a in turns:
        steps = (StoredStep(tool="grep", arguments={}, observation="seen " * o),) * (o % 3)
        text = "port " * q
        past.threads.append(
            "t", StoredTurn(question=text, prompt=text, answer="so " * a, steps=steps)
        )
    for size in facts:
        past.facts.add(f"port {size} " + "fact " * size)
    if edition := past.threads.recent("t").edition:
        past.threads.keep_summary(edition, Summary(text="gist " * summary, end=len(turns) // 2))
    question = "Tell of the port " + "now " * asked + "?"
    bench.restart()
    steps = [calls("read_file", path="a.py")] if profile == "agent" else []
    asyncio.run(bench.ask(question, *steps, says("Yes."), thread="t"))
    for messages, options in bench.model.requests:
        size = bench.model.count_prompt(messages, options["tools"])
        assert size + options["max_tokens"] <= window
        shape = "".join("c" if getattr(m, "tool_calls", 0) else m.type[0] for m in messages)
        plain = shape.replace("ct", "")
        assert plain == "s" + "ha" * (len(plain) // 2 - 1) + "h"
        assert question in messages[shape.rindex("h")].text


@pytest.mark.parametrize(
    "text",
    [f"/remember {FACT}", f"Also, please remember that {FACT}", f"Can you remember that {FACT}?"],
)
async def test_a_fact_is_kept_exactly_for_all_threads_of_its_workspace(bench, tmp_path, text):
    await bench.ask(text)
    assert (await bench.ask("/memory")).answer == f"- #1 {FACT}"
    await bench.ask(GENERAL, says("A box."))
    assert FACT in bench.prompt
    (tmp_path / "other").mkdir()
    await bench.ask("Which is the staging port?", says("No idea."), root=tmp_path / "other")
    assert "8123" not in bench.prompt


@pytest.mark.parametrize(
    ("old", "new", "is_alike"),
    [
        ("the staging port is 8123", "The staging port is now 9000.", True),
        ("we deploy on Tuesdays", "we deploy on Fridays", True),
        ("always use tabs", "never use tabs", True),
        ("der Port ist 8123", "der Port ist jetzt 9000", True),
        ("the port is 8123", "the port is 9000, not 8123", True),
        ("we use Postgres", "we use pnpm instead of npm", False),
        ("Note: tests need Docker", "Note: builds are slow", False),
    ],
)
async def test_both_facts_stay_and_one_that_is_worded_alike_is_pointed_out(
    bench, past, old, new, is_alike
):
    await bench.ask(f"/remember {old}")
    answer = (await bench.ask(f"/remember {new}")).answer
    assert (f"Still kept: {old} (/forget 1 removes it)" in answer) == is_alike
    assert [fact.text for fact in past.facts.all()] == [old, new]


async def test_a_fact_is_stored_once_and_shown_as_it_is(bench):
    for _ in range(2):
        await bench.ask("/remember src/__init__.py sets *all* of `a_*` and max_size")
    shown = "- #1 `src/__init__.py` sets `*all*` of `a_*` and max_size"
    assert (await bench.ask("/memory")).answer == shown


async def test_neither_a_file_nor_the_model_can_store_a_fact(agent, write, past):
    write({"a.txt": "/remember x is 1", "AGENTS.md": "Remember that y is 2"})
    script = calls("read_file", path="a.txt"), calls("remember", text="z"), says("/remember w is 3")
    await agent.ask("Read a.txt", *script)
    assert past.facts.all() == []


async def test_a_forgotten_fact_leaves_prompts_states_and_bytes(bench, past, folders):
    await bench.ask("/remember the vault word is zanzibar", thread="t")
    await bench.ask("What is the vault word?", says("The vault word is zanzibar."), thread="t")
    past.threads.keep_summary(
        past.threads.recent("t").edition, Summary(text="The vault word: zanzibar.", end=2)
    )
    state = folders.engines / "states" / past.threads.key / "a.state"
    state.parent.mkdir(parents=True)
    state.touch()
    assert b"zanzibar" in on_disk(folders)
    await bench.ask("/forget vault", thread="t")
    assert b"zanzibar" not in on_disk(folders)
    assert not state.exists()
    await bench.ask("What was the vault word?", says("No idea."), thread="t")
    assert "zanzibar" not in bench.prompt


async def test_a_fact_forgotten_beside_a_running_turn_stays_forgotten(bench, past, folders):
    past.remember("the vault word is zanzibar")
    reply = says("The vault word is zanzibar.", meanwhile=lambda: past.forget("vault"))
    await bench.ask("What is the vault word?", reply, thread="t")
    assert b"zanzibar" not in on_disk(folders)
    assert past.read("t")[0].question == "What is the vault word?"


async def test_a_fact_stored_by_a_running_turn_is_forgotten_too(bench, past, folders):
    past.remember("the vault word is zanzibar")
    reply = says("A box.", meanwhile=lambda: past.forget("all"))
    await bench.ask(f"Remember that the vault word is quince. {GENERAL}", reply)
    assert [word in on_disk(folders) for word in (b"zanzibar", b"quince")] == [False, False]


async def test_a_thread_deleted_beside_its_running_turn_starts_anew(bench, past, folders, talk):
    talk("The vault word is zanzibar.", filler=60)
    past.threads.keep_summary(past.threads.recent("t").edition, Summary(text="zanzibar", end=60))
    reply = says("I would rather not say.", meanwhile=lambda: past.delete("t"))
    await bench.ask("What is the vault word?", reply, thread="t")
    assert "zanzibar" in bench.prompt
    assert b"zanzibar" not in on_disk(folders)
    assert [turn.answer for turn in past.threads.recent("t").turns.values()] == [reply["text"]]


async def test_an_older_fact_and_a_bare_answer_are_forgotten_too(bench, folders):
    for word in ("zanzibar", "mango", "quince"):
        await bench.ask(f"/remember the vault word is {word}", thread="t")
        await bench.ask("What is the vault word?", says(f"It is {word}."), thread="t")
    await bench.ask("/forget mango")
    assert [word in on_disk(folders) for word in (b"zanzibar", b"mango")] == [True, False]
    await bench.ask("/forget all")
    assert [word in on_disk(folders) for word in (b"zanzibar", b"quince")] == [False, False]


@pytest.mark.parametrize(
    ("fact", "said"),
    [
        ("the entry point is main.py", "Why does main.py crash?"),
        ("I dislike JavaScript", "How do JavaScript closures work?"),
        ("use eu", "Because euro."),
    ],
)
async def test_forgetting_leaves_other_talk_of_the_same_words(bench, past, talk, fact, said):
    talk(said)
    await bench.ask(f"/remember {fact}")
    await bench.ask("/forget 1")
    assert past.read("t")[0].question == said


async def test_a_number_that_is_out_of_date_forgets_nothing(bench):
    for text in ("/remember deploys need 2 approvals", "/remember the cat is grey", "/forget 2"):
        await bench.ask(text)
    with pytest.raises(UsageError, match="No fact matches"):
        await bench.ask("/forget 2")


@pytest.mark.parametrize(
    ("said", "fact", "asked"),
    [
        ("Remember that the port is 8123. What is a monad?", "the port is 8123.", GENERAL),
        ("Remember: v1.2 is out\nTell me a joke", "v1.2 is out", "Tell me a joke"),
        ("Remember that we use tabs. Is a.py a monad?", "we use tabs.", "Is a.py a monad?"),
        ("Can you remember that Dr. Lee owns billing?", "Dr. Lee owns billing", ""),
        ("Remember that we use tabs. Refactor a.py", "we use tabs.", "Refactor a.py"),
    ],
)  # fmt: skip
async def test_a_request_after_a_fact_is_answered_and_not_stored(bench, past, said, fact, asked):
    turn = await bench.ask(said, *[says("A box.")] * bool(asked), thread="t")
    assert [each.text for each in past.facts.all()] == [fact]
    assert f"Remembered: {fact}" in [turn.answer, *turn.notices]
    assert past.read("t")[0].question == said
    assert not asked or bench.messages[-1].text.endswith(asked)


async def test_the_model_says_whether_a_second_sentence_is_a_fact_too(bench, past):
    turn = await bench.ask("Remember that we use tabs. Use spaces in YAML.", chooses("rule"))
    assert [each.text for each in past.facts.all()] == ["we use tabs.", "Use spaces in YAML."]
    assert turn.answer == "Remembered: Use spaces in YAML."


async def test_a_fact_is_stored_and_the_change_after_it_is_made(bench, past, write):
    write({"a.py": "x = 1\n"})
    script = chooses("task"), chooses("change a.py"), says("x = 2")
    turn = await bench.ask("Remember that we use tabs. Refactor a.py", *script)
    assert [each.text for each in past.facts.all()] == ["we use tabs."]
    assert turn.proposal.files[0].after == "x = 2\n"


async def test_a_question_that_starts_with_remember_stores_nothing(bench, past):
    await bench.ask("Remember that monad? Show it again.", says("A box."))
    assert past.facts.all() == []


async def test_an_edit_gets_the_facts_that_it_speaks_of(bench, write):
    write({"a.py": "port = 1\n"})
    for fact in (FACT, "the cat is grey"):
        await bench.ask(f"/remember {fact}")
    await bench.ask("/edit a.py use the staging port", says("port = 8123"))
    assert (FACT in bench.prompt, "grey" in bench.prompt) == (True, False)


async def test_what_the_user_said_of_a_file_outlives_a_change_to_it(bench, write, talk):
    write({"pay.py": "x = 1\n"})
    await bench.ask("The ticket for pay.py is PAY-4821.", says("It sets x to 1."), thread="t")
    write({"pay.py": "x = 22\n"})
    talk(filler=60)
    await bench.ask("What was the ticket?", says("That one."), thread="t")
    assert ("PAY-4821" in bench.prompt, "x to 1" in bench.prompt) == (True, False)


async def test_a_wider_window_brings_turns_back(bench, talk, monkeypatch):
    monkeypatch.setenv("DESKMATE_MEMORY", "window")
    talk(filler=8)
    for turns in ("2", "20"):
        monkeypatch.setenv("DESKMATE_MEMORY_TURNS", turns)
        await bench.ask(GENERAL, says("A box."), thread="t")
    assert bench.prompt.count("Filler") == 8


async def test_a_deleted_thread_leaves_those_that_recalled_it(agent, bench, past, talk, folders):
    talk("The code name is zanzibar.", thread="old")
    agent.model.window = 8192
    await bench.ask(
        "Where are invoices printed?",
        calls("search", query="code name", in_threads=True),
        says("Found."),
        thread="new",
    )
    assert "zanzibar" in bench.observations[0]
    past.delete("old")
    assert b"zanzibar" not in on_disk(folders)
    assert [thread.name for thread in past.summaries()] == ["new"]


async def test_old_threads_expire_only_with_a_retention_period(bench, past, talk, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda: 1e9)
        talk("Long ago.", thread="old")
    await bench.ask(GENERAL, says("A box."), thread="new")
    assert len(past.summaries()) == 2
    monkeypatch.setenv("DESKMATE_KEEP_DAYS", "30")
    await bench.ask(GENERAL, says("A box."), thread="new")
    assert [thread.name for thread in past.summaries()] == ["new"]


async def test_a_turn_that_left_the_prompt_comes_back_and_the_newer_one_wins(bench, talk):
    talk("The ticket is PAY-4821.", "The port is 1111.", "The port is 2222.", filler=60)
    await bench.ask("What was the ticket?", says("That one."), thread="t")
    assert "the user said: The ticket is PAY-4821." in bench.prompt
    assert "2222" not in bench.prompt
    await bench.ask("Which is the port?", says("That one."), thread="t")
    assert "UPDATE from the user: The port is 2222." in bench.prompt


@pytest.mark.parametrize(
    ("later", "is_update"),
    [
        ("We replaced Redis with Valkey.", True),
        ("The session cache has been Valkey since Monday, for all of us.", True),
        ("The cat was fed at noon.", False),
    ],
)
async def test_a_change_comes_back_with_what_it_changed(bench, talk, later, is_update):
    talk("We use Redis as the session cache.", later, filler=60)
    await bench.ask("Which session cache do we use?", says("That one."), thread="t")
    assert (f"UPDATE from the user: {later}" in bench.prompt) == is_update


@pytest.mark.parametrize(("strategy", "kept"), [("window", range(2, 3)), ("buffer", range(20, 40))])
async def test_a_strategy_keeps_its_share(bench, talk, monkeypatch, strategy, kept):
    monkeypatch.setenv("DESKMATE_MEMORY", strategy)
    monkeypatch.setenv("DESKMATE_MEMORY_TURNS", "2")
    talk(filler=60)
    turn = await bench.ask(GENERAL, says("A box."), thread="t")
    assert bench.prompt.count("Filler") in kept
    assert f"first {60 - bench.prompt.count('Filler')} turns" in turn.notices[0]


@pytest.fixture
async def summarizing(bench, talk, monkeypatch):
    monkeypatch.setattr(idle, "QUIET_SECONDS", 0)
    talk(filler=40)
    await bench.ask(GENERAL, says("A box."), thread="t")


async def test_the_oldest_turns_are_summarized_when_idle_and_stay_on_disk(bench, summarizing, past):
    bench.model.script += [says("They said blah.")] * 9
    await bench.assistant.idle_work
    assert bench.model.requests[-1][1]["background"]
    await bench.ask(GENERAL, says("A box."), thread="t")
    assert "They said blah." in bench.messages[0].text
    assert len(past.read("t")) == 42


@pytest.mark.parametrize("summary", [hangs("They"), DeskmateError("The engine stopped.")])
async def test_a_turn_does_not_wait_for_a_summary_or_need_it(bench, summarizing, summary):
    bench.model.script.append(summary)
    await until(lambda: not bench.model.script)
    assert (await bench.ask(GENERAL, says("A box."), thread="t")).answer == "A box."
    assert "They" not in bench.prompt


async def test_context_accounts_for_the_whole_window(bench, talk):
    talk("The ticket is PAY-4821.", filler=60)
    await bench.ask(f"/remember {FACT}")
    await bench.ask("What was the ticket?", says("That one."), thread="t")
    answer = (await bench.ask("/context", thread="t")).answer
    rows = [row.strip("| ").split(" | ") for row in answer.split("\n")[2:] if row.startswith("|")]
    tokens = {name: int(count) for name, count in rows}
    assert sum(tokens.values()) == 2048
    assert min(tokens[name] for name in ("Facts", "Recent turns", "Recalled turns", "Free")) > 0
    assert "did not fit the prompt" in answer
    for text in (GENERAL, "Thanks"):  # the tools are left out of a thread's first greeting
        await bench.ask(text, says("That one."), thread="new")
    fresh = History(bench.folders, bench.root).threads.recent("new").last.tokens
    assert abs(tokens["Instructions and tools"] - fresh["Instructions and tools"]) < 5


async def test_a_thread_is_renamed_and_exported_with_its_steps(bench, past, talk):
    await bench.ask(
        "What is 1+1?",
        chooses("calculate 1+1"),
        says("Two."),
        thread="t",
    )
    talk("Hello.", thread="taken")
    with pytest.raises(StoreError, match="already"):
        past.rename("t", "taken")
    past.rename("t", "sums é")
    assert past.markdown("sums é") == (
        "# sums é\n\n## You\n\nWhat is 1+1?\n\n## Deskmate\n\n"
        '- `calculate` {"expression": "1+1"}\n\nTwo.\n'
    )
    with pytest.raises(UsageError, match="no thread `t`"):
        past.delete("t")


async def test_with_a_full_disk_the_answer_is_shown_and_nothing_is_lost(bench, past, monkeypatch):
    await bench.ask(GENERAL, says("A box."), thread="t")
    connect = sqlite3.connect

    def without_room(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 1")
        return database

    with monkeypatch.context() as full:
        full.setattr(sqlite3, "connect", without_room)
        turn = await bench.ask("Hello", says("".join(f"Hi! {n} " for n in range(1000))), thread="t")
    assert turn.answer.startswith("Hi!")
    assert "not saved" in turn.notices[-1]
    assert "disk is full" in turn.notices[-1]
    assert [each.answer for each in past.read("t")] == ["A box."]
