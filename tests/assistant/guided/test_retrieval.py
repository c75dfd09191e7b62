import asyncio
import os

import pytest

from deskmate.assistant import service
from deskmate.assistant.guided.grounding import unsupported
from deskmate.assistant.guided.wording.followups import parts_of
from deskmate.assistant.guided.wording.intent import Intent
from deskmate.assistant.turn.request import Focus
from deskmate.cli import search as commands
from deskmate.edits.target import Diagnostic
from deskmate_tools.search import entries
from tests.support.shop import FILES, PORT, cited, steps
from tests.support.turns import says


@pytest.fixture(autouse=True)
def files(write):
    write(FILES)


@pytest.mark.parametrize(
    ("question", "answer", "follow_up", "step"),
    [
        ("What does charge_card do?", "It checks `card.expired`.", "And who calls it?",
         ("find_symbol", "charge_card")),
        ("Which function checks for an expired card?", "`charge_card` does.", "Where is it used?",
         ("find_symbol", "charge_card")),
        ("When is a card declined?", "When the card has expired.", "And who calls it?",
         ("find_symbol", "charge_card")),
        ("What does Mailer do?", "It delivers.", "What is its timeout?",
         ("search", "What is `Mailer`'s timeout?")),
        ("What does charge_card do?", "It checks.", PORT, ("search", PORT)),
        ("What does charge_card do?", "It checks.", "Show me a test for it",
         ("search", "Show me a test for `charge_card`")),
    ],
)  # fmt: skip
async def test_a_follow_up_is_made_to_stand_alone(bench, question, answer, follow_up, step):
    await bench.ask(question, says(answer), thread="t")
    script = [] if step[0] == "find_symbol" else [says("So.")]
    assert steps(await bench.ask(follow_up, *script, thread="t")) == [step]


async def test_a_small_model_is_not_asked_to_repeat_a_list_of_uses(bench, write):
    write({"shop/refund.py": "from .billing import *\ndef undo(card):\n    charge_card(card)\n"})
    turn = await bench.ask("Who calls charge_card?")
    assert "no type to tell, in finish_order at shop/checkout.py:2" in turn.answer
    assert "Used in undo at shop/refund.py:3" in turn.answer
    assert cited(turn) == ["shop/billing.py", "shop/refund.py", "shop/checkout.py"]
    turn = await bench.ask("Is it safe to delete the callers of charge_card?", says("No."))
    assert turn.answer == "No."


async def test_an_echo_of_a_where_question_still_leads_to_the_place(bench):
    turn = await bench.ask(
        "Where is an expired card declined?", says("An expired card is declined.")
    )
    assert cited(turn) == ["shop/billing.py"]


async def test_what_this_turn_read_is_cited_before_what_an_earlier_one_did(bench, write):
    write({"shop/hats.py": "HAT_SIZE = 45\n"})
    await bench.ask("What is HAT_SIZE?", says("45."), thread="t")
    turn = await bench.ask("Which timeout has Mailer?", says("It waits for 45."), thread="t")
    assert cited(turn) == ["shop/mail.py"]


async def test_an_answer_from_a_diff_cites_nothing_that_an_earlier_turn_read(bench, write, commit):
    commit({})
    await bench.ask(PORT, says("8123."), thread="t")
    write({"README.md": "8123 hats\n"})
    turn = await bench.ask("What did I change?", says("It now says 8123."), thread="t")
    assert (steps(turn), cited(turn)) == ([("git_diff",)], [])


async def test_a_misspelt_word_widens_the_search(bench):
    turn = await bench.ask("Where is the timeoutt set?", says("In deliver, to 45."))
    assert steps(turn) == [
        ("search", "Where is the timeoutt set?"),
        ("search", "Where is the timeout set?"),
    ]
    assert cited(turn) == ["shop/mail.py"]


async def test_respelling_leaves_other_words_alone(bench):
    turn = await bench.ask("Where is the timeou or timeout set?", says("So."))
    assert steps(turn)[-1] == ("search", "Where is the timeout or timeout set?")


async def test_a_name_is_followed_to_a_second_file(bench):
    question = "What is the status of the exception that charge_card raises?"
    turn = await bench.ask(question, says("It is 402."))
    assert steps(turn) == [("search", question), ("find_symbol", "CardDeclined")]
    assert "raise CardDeclined" in bench.prompt
    assert cited(turn) == ["shop/errors.py"]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("What is the port? And who sets it?", ["What is the port?", "Who sets it?"]),
        ("Where is f defined, and how is it used?", ["Where is f defined?", "How is it used?"]),
        ("When and where is it saved?", None),
        ("What reads and writes the cache?", None),
        ("What is this?\nWhy is that?", None),
    ],
)
def test_only_plainly_separate_questions_come_apart(text, parts):
    assert parts_of(text) == (parts or [text])


async def test_each_part_has_a_context_of_its_own(bench):
    text = f"{PORT} And what timeout does Mailer use?"
    turn = await bench.ask(text, says("It is 8123."), says("It is 45."))
    assert steps(turn) == [("investigate", PORT), ("investigate", "What timeout does Mailer use?")]
    assert "timeout=45" in bench.prompt
    assert "8123" not in bench.prompt
    assert turn.answer == "".join(bench.heard.of("text")) == "It is 8123.\n\nIt is 45."
    assert cited(turn) == ["shop/server.py", "shop/mail.py"]


async def test_a_small_model_is_offered_few_tools(bench):
    await bench.ask(PORT, says("8123."))
    offered = {tool["function"]["name"] for tool in bench.model.requests[0][1]["tools"]}
    assert offered == {"search", "read_file", "grep", "list_files", "calculate", "propose_edit"}


async def test_a_name_that_no_file_has_is_told_to_the_model_and_the_user(bench):
    turn = await bench.ask("Which Kafka topic does the server read?", says("It reads none."))
    assert "Nothing in this project has the word Kafka." in bench.prompt
    assert (turn.answer, turn.notices) == (
        "It reads none.",
        ["Nothing in the workspace is called Kafka."],
    )


async def test_an_invented_answer_gets_a_warning_and_is_not_replaced(bench):
    turn = await bench.ask("Which bank refunds an expired voucher?", says("It is `bank_v2`."))
    assert turn.answer.startswith("It is `bank_v2`.\n\nThat may be made up")


async def test_an_invented_detail_in_a_well_founded_answer_is_flagged(bench):
    turn = await bench.ask(PORT, says("8123, or 9090."))
    assert (turn.ending, turn.notices) == ("answered", ["Not in what was read, so check: 9090."])


@pytest.mark.parametrize(
    ("answer", "invented"),
    [
        ("It is 8,123, e.g. in `LISTEN_PORT`.", []),
        ("1. First\n```\nmade_up(7)\n```", []),
        ("It is `max_port`.", ["max_port"]),
        ("It is 99. That is all.", ["99"]),
        ("It is 812, or 8.23.", ["8.23", "812"]),
    ],
)
def test_names_and_numbers_must_have_been_read(answer, invented):
    assert unsupported(answer, "LISTEN_PORT = 8123") == invented


@pytest.mark.parametrize(
    "text",
    ["What is this project?", "What does this repo do?", "Give me an overview of the codebase",
     "What’s this project about?"],
)  # fmt: skip
async def test_a_question_about_the_project_gets_its_map(bench, text):
    turn = await bench.ask(text, says("It sells hats."))
    assert (steps(turn), cited(turn)) == ([("project_map",)], ["README.md"])
    assert "`shop/errors.py`: CardDeclined" in bench.prompt


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("What did I change?", True),
        ("Is there a bug in my changes?", True),
        ("What is uncommitted?", True),
        ("How do I undo my changes?", False),
        ("What is the difference between git diff and git show?", False),
        ("Which function detects uncommitted files?", False),
    ],
)
def test_the_diff_is_fetched_only_for_a_question_about_it(text, expected):
    assert Intent(text).asks_for_diff == expected


async def test_diagnostics_come_with_their_lines(bench, root):
    problems = Diagnostic(5, "`listen` is undefined"), Diagnostic(99, "gone")
    focus = Focus("shop/server.py", root / "shop/server.py", diagnostics=problems)
    turn = await bench.ask("What is wrong?", says("So."), focus=focus)
    assert turn.steps[0].tool == "diagnostics"
    assert "shop/server.py:5: `listen` is undefined\n    listen(LISTEN_PORT)" in bench.prompt
    assert "gone" not in bench.prompt


async def test_a_secret_files_diagnostics_are_not_shown(bench, root, write):
    write({".env": "KEY=zebra"})
    focus = Focus(".env", root / ".env", diagnostics=(Diagnostic(1, "zebra is odd"),))
    await bench.ask("What is wrong?", says("So."), focus=focus)
    assert "looks like a secret" in bench.prompt
    assert "zebra" not in bench.prompt


async def test_a_changed_file_is_searched_anew_later_in_the_thread(bench, write):
    await bench.ask(PORT, says("See LISTEN_PORT."), thread="t")
    write({"shop/server.py": FILES["shop/server.py"].replace("8123", "9000")})
    await bench.ask("And is it still that port?", says("No."), thread="t")
    assert ("9000" in bench.messages[-1].text, "8123" in bench.prompt) == (True, False)


async def test_a_turn_does_not_wait_for_a_huge_index(bench, monkeypatch):
    monkeypatch.setattr(service, "_INDEXING_SECONDS", -1)
    turn = await bench.ask(PORT, says("I cannot tell."))
    assert "not all of it has been searched" in turn.notices[0]
    assert "No file mentions" not in turn.answer


async def test_without_a_workspace_nothing_is_searched(bench):
    turn = await bench.ask(f"{PORT} And what is in @shop/server.py?", says("So."), root=None)
    assert (turn.steps, "8123" in bench.prompt) == ([], False)


async def test_index_lists_what_was_skipped_and_why(root, write, capsys, monkeypatch):
    skipped = {
        "logo.png": (b"\0", "is a binary file"),
        "app.min.js": ("x", "is minified"),
        "bundle.js": ("x;" * 4000, "is minified"),
        "uv.lock": ("x", "is generated"),
        "api.go": ("// Code generated by protoc. DO NOT EDIT.\n", "is generated"),
        "huge.txt": ("x\n" * (entries.MAX_INDEXED_BYTES // 2 + 1), "is larger than 4 MB"),
    }
    write({name: content for name, (content, _) in skipped.items()})
    write({"node_modules/a.js": "x", ".env": "x", os.fsdecode(b"\xff"): "x"})
    os.mkfifo(root / "pipe")
    await asyncio.to_thread(commands.index, root, list_all=False)
    listed, _, total = capsys.readouterr().out.rstrip().rpartition("\n")
    groups = listed.split("Skipped, because it ")
    for name, (_, reason) in skipped.items():
        assert any(group.startswith(reason) and f"\n  {name}" in group for group in groups)
    assert total == f"{len(FILES)} files of {root} can be searched by words."
