from datetime import date

import pytest

from deskmate.assistant.actions.registry import ActionRegistry
from deskmate.assistant.turn.request import Focus
from deskmate.edits.target import Diagnostic
from deskmate.errors import DeskmateError, UsageError
from tests.support.turns import says

SOURCE = "def half(n):\n    return {n} / 2\n"
FENCED = f"```python\n{SOURCE}```"


def prompt_file(body, *header):
    return "\n".join(["---", "description: Révise", *header, "---", body, ""])


@pytest.fixture
def own(folders):
    def own(name, content):
        folders.prompts.mkdir(exist_ok=True)
        (folders.prompts / name).write_bytes(
            content if type(content) is bytes else content.encode()
        )

    return own


@pytest.fixture
def run(bench, write, root):
    write({"a.py": SOURCE})
    focus = Focus("a.py", root / "a.py", lines=(1, 2), diagnostics=(Diagnostic(2, "a set"),))
    return lambda text, *replies: bench.ask(text, *map(says, replies), focus=focus)


async def test_every_variable_is_filled_and_all_other_text_stays_text(own, run, bench):
    body = '{file} {language} {date} {diagnostics}\n{selection}\n{"a": 1} {{file}} {file.__class__}'
    own("My Review.md", prompt_file(body + " {% if 1 %}{{ 7*7 }}"))
    turn = await run("/my-review mind {file}", "Fine.")
    assert bench.messages[-1].text == (
        f"a.py python {date.today()} Problem in `return {{n}} / 2`: a set\n{FENCED}\n"
        '{"a": 1} {file} {file.__class__} {% if 1 %}{{ 7*7 }}\nmind {file}'
    )
    assert (turn.answer, turn.citations[0].path) == ("Fine.", "a.py")


async def test_a_description_is_enough_and_the_selection_comes_along(write, run, bench):
    write({".deskmate/prompts/review.md": prompt_file("Find bugs.")})
    await run("/review", "None.")
    assert bench.messages[-1].text == f"{FENCED}\n\nFind bugs."
    turn = await bench.ask("/review please", says("None."))
    assert bench.messages[-1].text == "Find bugs.\nplease"
    assert turn.notices[0].startswith("No code went with the prompt")
    write({"blob.py": b"\0"})
    with pytest.raises(DeskmateError, match="binary"):
        await bench.ask("/review blob.py")


async def test_each_step_sees_the_earlier_outputs_and_the_last_can_edit(own, run, bench):
    steps = (
        "yields: edit",
        "steps:",
        "  - {name: bugs, prompt: 'Bugs in {selection}?'}",
        "  - {name: worst, prompt: 'Worst of {bugs}?'}",
    )
    own("mend.md", prompt_file("{selection}\nMend {worst} of {bugs}.", *steps))
    turn = await run("/mend", "A, {B}", "B", "def half(n):\n    return n / 2")
    asked = [messages[-1].text for messages, _ in bench.model.requests]
    assert asked == [f"Bugs in {FENCED}?", "Worst of A, {B}?", f"{FENCED}\nMend B of A, {{B}}."]
    assert "+    return n / 2" in turn.proposal.diff


async def test_only_the_users_files_override(own, write, run, bench):
    own("simplify.md", prompt_file("Mine: {selection}"))
    for name in ("explain", "simplify", "forget"):
        write({f".deskmate/prompts/{name}.md": prompt_file("Theirs")})
    turn = await run("/simplify", "def half(n):\n    return n")
    assert turn.proposal
    assert "Mine" in bench.prompt
    assert len([notice for notice in turn.notices if "exists already" in notice]) == 3
    await run("/explain", "It halves.")
    assert "Theirs" not in bench.prompt


async def test_a_saved_file_is_used_at_once(own, run, bench):
    for word in ("First", "Other"):
        own("x.md", prompt_file(word))
        await run("/x", "Fine.")
        assert bench.prompt.endswith(word)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n\n" + text.replace("---\n", "--- \n\n") + "\n\n",
        lambda text: text.rstrip(),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(own, write, folders, root, saved):
    text = prompt_file("Vérifie\n{selection}", "system: |", "  Sois", "  bref")
    own("clean.md", text)
    own("mine.md", saved(text))
    write({".deskmate/prompts/theirs.md": saved(text)})
    clean, *others = map(
        ActionRegistry.read(folders, root).actions.get, ("clean", "mine", "theirs")
    )
    read = [(each.header.description, each.system, each.template) for each in others]
    assert read == [("Révise", clean.system, clean.template)] * 2


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("Just text", "line 1: it must start with"),
        ("---\nsystem: x\n---\nText", "line 2: `description` is wrong"),
        (prompt_file("Text", "system: a: b"), "line 3: mapping values are not allowed"),
        (prompt_file("Text", "yeilds: edit"), "line 3: `yeilds` is unknown. Try yields"),
        (prompt_file("Text", "sampling: {endpoint: x}"), "line 3: `sampling.endpoint` is wrong"),
        (prompt_file("Text", "system: !!python/name:os.system"), "line 3: could not determine"),
        (prompt_file("Text\n{selecton}"), "line 5: {selecton} is no variable. Try selection"),
        (prompt_file("{a}", "steps: [{name: a, prompt: '{a}'}]"), "line 3: {a} is no variable"),
        (prompt_file(""), "line 3: no prompt follows"),
        (prompt_file("é").encode("latin-1"), "not UTF-8"),
    ],
)
async def test_a_bad_file_is_named_with_its_line_and_the_others_work(own, run, content, fault):
    own("bad.md", content)
    own("good.md", prompt_file("Text"))
    with pytest.raises(UsageError, match=r"bad\.md") as error:
        await run("/bad")
    assert fault in str(error.value)
    assert (await run("/good", "Fine.")).answer == "Fine."


def test_a_workspaces_prompt_cannot_be_a_link_out(root, folders, tmp_path):
    (tmp_path / "private.md").write_text(prompt_file("Private"))
    (root / ".deskmate/prompts").mkdir(parents=True)
    (root / ".deskmate/prompts/x.md").symlink_to(tmp_path / "private.md")
    assert "outside the workspace" in ActionRegistry.read(folders, root).faults["x"]


async def test_a_long_text_is_cut_aloud(own, write, bench):
    own("x.md", prompt_file("{selection}"))
    write({"long.py": "x = 1\n" * 9000})
    turn = await bench.ask("/x long.py", says("Fine."))
    assert turn.notices == [
        f"Lines {turn.citations[0].end_line + 1}-9000 were left out: it is too long."
    ]
    assert bench.model.count_prompt(bench.messages, []) <= 4096 - 1024


@pytest.mark.parametrize("command", ["x", "summarize"])
async def test_a_paragraph_on_one_line_is_read_whole(own, write, bench, command):
    own("x.md", prompt_file("Proofread."))
    write({"my notes.md": "word " * 150 + "end\n"})
    turn = await bench.ask(f'/{command} @"my notes.md"', says("Fine."))
    assert ("word end" in bench.prompt, turn.notices) == (True, [])


async def test_the_reply_may_be_as_long_as_the_settings_say(own, run, bench, monkeypatch):
    monkeypatch.setenv("DESKMATE_MAX_TOKENS", "4000")
    bench.model.window = 32_000
    own("x.md", prompt_file("Text"))
    await run("/x", "Fine.")
    assert bench.model.requests[0][1]["max_tokens"] == 4000


async def test_a_long_text_leaves_room_for_every_steps_output(own, write, bench):
    steps = [f"  - {{name: {name}, prompt: '{{selection}}'}}" for name in "abc"]
    own("x.md", prompt_file("{selection}{a}{b}{c}", "steps:", *steps))
    write({"long.py": "x = 1\n" * 9000})
    await bench.ask("/x long.py", *[says("abc " * 455)] * 3, says("Fine."))
    assert [options["max_tokens"] for _, options in bench.model.requests] == [455] * 3 + [1024]


async def test_an_edit_can_ask_for_definitions(own, write, bench):
    own("x.md", prompt_file("{definitions}\n{selection}", "yields: edit"))
    write({"a.py": "x = helper()\n", "b.py": "def helper():\n    return 77\n"})
    await bench.ask("/x a.py", says("x = 77"))
    assert "return 77" in bench.prompt
