"""Scripts that play a capable model, which changes files."""

import subprocess

import pytest

from tests.support.orders import EVENTS, FILES, ORDERS, after, on_disk
from tests.support.turns import calls, garbles, says, together

REQUEST = "Add an ORDER_HELD event and fire it from hold_order, with a test"
USE = calls(
    "propose_edit", path="shop/orders.py", old="= True", new="= True\n    fire(ORDER_HELD, order)"
)
IMPORT = calls(
    "propose_edit",
    path="shop/orders.py",
    old="import ORDER_PAID",
    new="import ORDER_HELD, ORDER_PAID",
)
DEFINE = calls(
    "propose_edit", path="shop/events.py", old='"sent"\n', new='"sent"\nORDER_HELD = "held"\n'
)


@pytest.fixture(autouse=True)
def files(write):
    write(FILES)


def edit(path, old, new, **more):
    return calls("propose_edit", path=path, old=old, new=new, **more)


@pytest.mark.parametrize("script", [[USE, IMPORT, DEFINE], [together(USE, IMPORT, DEFINE)]])
async def test_edits_come_in_any_order_and_become_one_proposal(agent, root, script):
    turn = await agent.ask(REQUEST, *script, says("Done."))
    assert after(turn) == {
        "shop/orders.py": ORDERS.replace("import ", "import ORDER_HELD, ")
        + "    fire(ORDER_HELD, order)\n",
        "shop/events.py": EVENTS.replace('"sent"\n', '"sent"\nORDER_HELD = "held"\n'),
    }
    assert (turn.proposal.warnings, turn.answer[:5], on_disk(root)) == ([], "Done.", FILES)


async def test_twelve_edits_in_a_reply_are_all_made_and_replayed_as_one_reply(agent, write):
    write({f"m{n}.py": "x = 1\n" for n in range(12)})
    edits = together(*(edit(f"m{n}.py", "1", "2") for n in range(12)))
    turn = await agent.ask("Set x to 2 everywhere", edits, says("Done."))
    assert after(turn) == {f"m{n}.py": "x = 2\n" for n in range(12)}
    assert [message.type for message in agent.messages[-13:]] == ["ai", *["tool"] * 12]


async def test_every_tool_reads_the_working_copy(agent):
    read = calls("read_file", path="shop/orders.py", start=9, end=9)
    await agent.ask(
        "Add refunds",
        read,
        edit("shop/orders.py", "True", "1"),
        read,
        edit("shop/refunds.py", "", "def refund_card():\n    pass\n"),
        calls("propose_delete", path="tests/test_orders.py"),
        calls("search", query="refund card"),
        calls("grep", pattern="refund_card|test_paying"),
        calls("find_symbol", name="refund_card"),
        calls("read_file", path="*"),
        calls("read_file", path="tests/test_orders.py"),
        says("Done."),
    )
    first, _, again, _, _, *found, listed, gone = agent.observations
    assert (first, again) == ("9:     order.held = True", "9:     order.held = 1")
    assert all("shop/refunds.py:1" in text and "test_paying" not in text for text in found)
    assert ("refunds" in listed, "tests/" in listed, "does not exist" in gone) == (
        True,
        False,
        True,
    )


async def test_files_are_made_deleted_and_renamed_in_a_diff_that_git_applies(agent, root, write):
    write({"old name.txt": "one\r\ntwo\r\n", "same.txt": "s\n", "empty.txt": ""})
    long = "".join(f"ROW_{n} = {n}\n" for n in range(300))
    turn = await agent.ask(
        "Tidy up",
        together(
            calls("propose_rename", path="old name.txt", to="docs/between.txt"),
            edit("docs/between.txt", "two", "2"),
            calls("propose_rename", path="docs/between.txt", to="docs/é.txt"),
            calls("propose_rename", path="same.txt", to="moved.txt"),
            calls("propose_delete", path="tests/test_orders.py"),
            calls("propose_delete", path="empty.txt"),
            edit("rows/table.py", "", long),
            edit("rows/__init__.py", "", ""),
            edit("scratch.txt", "", "x"),
            calls("propose_delete", path="scratch.txt"),
        ),
        says("Done."),
    )
    assert agent.model.requests[0][1]["max_tokens"] >= 8000
    assert [(f.old_path, f.path, f.is_deleted) for f in turn.proposal.files[:3]] == [
        ("old name.txt", "docs/é.txt", False),
        ("same.txt", "moved.txt", False),
        (None, "tests/test_orders.py", True),
    ]
    subprocess.run(["git", "apply"], cwd=root, input=turn.proposal.diff.encode(), check=True)
    kept = {name: text for name, text in FILES.items() if name.startswith("shop/")}
    made = {"rows/table.py": long, "rows/__init__.py": "", "moved.txt": "s\n"}
    assert on_disk(root) == {**kept, **made, "docs/é.txt": "one\r\n2\r\n"}


async def test_two_files_can_swap_their_names(agent, write):
    write({"a.txt": "a\n", "b.txt": "b\n"})
    moves = [calls("propose_rename", path=f"{x}.txt", to=f"{y}.txt") for x, y in ("ac", "ba", "cb")]
    assert after(await agent.ask("Swap them", *moves, says("Done."))) == {
        "a.txt": "b\n",
        "b.txt": "a\n",
    }


async def test_every_occurrence_is_replaced_only_on_request(agent):
    edits = [
        edit("shop/orders.py", "order)", "sale)", replace_all=every) for every in (False, True)
    ]
    turn = await agent.ask(
        "Call it a sale", *edits, edit("shop/orders.py", "order.", "sale."), says("Done.")
    )
    assert "occurs 3 times (lines 4, 5, 8)" in agent.observations[0]
    assert after(turn) == {
        "shop/orders.py": ORDERS.replace("order)", "sale)").replace("order.", "sale.")
    }


async def test_a_failed_edit_shows_the_nearest_text_and_ends_no_other_tries(agent):
    misses = [
        edit("shop/orders.py", f"def hold_order(o{n}):\n    order.hold = True", "x")
        for n in range(5)
    ]
    turn = await agent.ask(REQUEST, *misses, DEFINE, says("All done."))
    assert "def hold_order(order):\n    order.held = True\n```" in agent.observations[4]
    assert list(after(turn)) == ["shop/events.py"]
    assert turn.notices == ["shop/orders.py was not changed: `old` is not there."]


async def test_what_fails_the_checks_goes_back_to_the_model(agent):
    turn = await agent.ask(REQUEST, together(USE, IMPORT), says("Done."), DEFINE, says("Now done."))
    assert "`ORDER_HELD`. It has only: ORDER_PAID, ORDER_SENT, fire." in agent.observations[2]
    assert (turn.proposal.warnings, turn.answer[:9]) == ([], "Now done.")


@pytest.mark.parametrize(
    ("call", "warning"),
    [
        (IMPORT, "shop/orders.py:1: Module `shop.events` has no member `ORDER_HELD`"),
        (USE, "shop/orders.py:10: Name `ORDER_HELD` used when not defined"),
        (edit("shop/events.py", "(event)", "(event"), "shop/events.py: it does not compile"),
        (calls("propose_delete", path="shop/orders.py"), "tests/test_orders.py:1: Cannot resolve"),
    ],
)
async def test_what_still_fails_is_a_warning_that_names_the_file(agent, call, warning):
    turn = await agent.ask(REQUEST, call, says("Done."), says("It is right as it is."))
    assert any(each.startswith(warning) for each in turn.proposal.warnings)
    assert "Types: ty, no new errors" not in turn.proposal.checks


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (edit("../out.py", "", "x"), "outside the workspace"),
        (edit(".env", "", "x"), "looks like a secret"),
        (edit("shop/orders.py", "", "x"), "it exists"),
        (edit("shop/orders.py/a.py", "", "x"), "is a file"),
        (edit("shop", "", "x"), "is a folder"),
        (edit("a\nb.py", "", "x"), "not a usable name"),
        (edit("shop/order.py", "a", "b"), "Nearest: shop/orders.py"),
        (
            edit("shop/orders.py", "    order.held = True", "    # ... rest unchanged"),
            "leaves code out",
        ),
        (calls("propose_delete", path="/etc/hosts"), "outside the workspace"),
        (calls("propose_delete", path=".env"), "looks like a secret"),
        (calls("propose_delete", path="shop"), "is a folder"),
        (calls("propose_delete", path="link.py"), "is a link"),
        (calls("propose_delete", path="shop/events.py"), "has unsaved text"),
        (calls("propose_rename", path=".env", to="env.txt"), "looks like a secret"),
        (calls("propose_rename", path="shop/orders.py", to="id_rsa"), "looks like a secret"),
        (calls("propose_rename", path="shop/orders.py", to="../a.py"), "outside the workspace"),
        (calls("propose_rename", path="shop/orders.py", to="shop/events.py"), "exists already"),
    ],
)
async def test_a_bad_call_is_refused_in_words_that_both_see(agent, write, root, call, cause):
    write({".env": "KEY=zebra"})
    (root / "link.py").symlink_to("shop/orders.py")
    turn = await agent.ask("Tidy up", call, says("Done."), unsaved={"shop/events.py": "typed\n"})
    assert (turn.proposal, turn.ending, "zebra" in agent.prompt) == (None, "no_valid_edit", False)
    assert all(
        cause in text for text in (agent.observations[0], turn.steps[-1].result, turn.notices[0])
    )


async def test_a_call_that_is_cut_off_is_refused_and_the_others_are_run(agent):
    cut = {**together(DEFINE, garbles()), "finish": "length"}
    turn = await agent.ask(REQUEST, cut, garbles("length"), says("That is all."))
    assert "in smaller pieces" in agent.observations[1]
    assert "in smaller pieces" in agent.messages[-1].text
    assert list(after(turn)) == ["shop/events.py"]


async def test_a_plan_has_no_proposing_tools(agent):
    turn = await agent.ask(f"/plan {REQUEST}", DEFINE, says("1. Add it."))
    offered = [tool["function"]["name"] for tool in agent.model.requests[0][1]["tools"]]
    assert ("read_file" in offered, any("propose" in name for name in offered)) == (True, False)
    assert (turn.answer, turn.proposal, REQUEST in agent.prompt) == ("1. Add it.", None, True)


async def test_a_comment_that_replaces_no_code_is_never_taken_for_a_gap(agent):
    text = "# remaining lines are the body\nx = 1  # the total stays the same\n"
    assert after(await agent.ask("Add it", edit("a.py", "", text), says("Done."))) == {"a.py": text}
