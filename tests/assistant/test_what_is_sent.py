"""What the user names or points at reaches the model, in every kind of turn."""

import json
import subprocess
from dataclasses import replace

import pytest

from deskmate.assistant.actions.registry import ActionRegistry
from deskmate.assistant.actions.suggestions import suggest
from deskmate.assistant.indexes import Indexes
from deskmate.assistant.turn.request import Focus, Question, Scope
from tests.support.turns import Heard, calls, chooses, says

CODE = "def total(a):\n    return a\n"


@pytest.fixture(params=["bench", "agent"])
def either(request):
    return request.getfixturevalue(request.param)


async def ask_in(bench, scope, text):
    bench.model.script[:] = [says("It is there.")]
    return await bench.assistant.ask(scope, Question(text), Heard())


@pytest.mark.parametrize("command", ["/edit", "/fix", "/explain", "/simplify"])
async def test_mentions_and_notes_reach_a_command(either, write, root, command):
    write({"a.py": CODE, "SPEC.md": "Totals are doubled.", "AGENTS.md": "Write no comments."})
    focus, reply = Focus("a.py", root / "a.py", lines=(1, 2)), says(CODE.replace("n a", "n 2 * a"))
    await either.ask(f"{command} follow @SPEC.md", reply, focus=focus)
    assert "Totals are doubled." in either.messages[-1].text
    assert "Write no comments." in either.messages[0].text


@pytest.mark.parametrize(
    ("name", "question"),
    [
        ("docs/设计.md", "@docs/设计.md是什么"),
        ("docs/设计.md", "请解释@设计.md的内容"),
        ("my notes.md", "What is in @my notes.md today?"),
        ("my notes.md", 'What is in @"my notes.md"?'),
        ("a (1), b.txt", "Show @a (1), b.txt."),
        ("Makefile", "@Makefile에는 무엇이 있나요?"),
    ],
)
async def test_a_mention_ends_where_the_longest_path_does(either, write, name, question):
    write({name: "zebra stripes", "my": "the wrong file"})
    turn = await either.ask(question, says("Stripes."))
    assert turn.steps[0].arguments == {"path": name}
    assert "zebra stripes" in either.prompt


@pytest.mark.parametrize("name", ["util.py", "config.yaml", "Makefile"])
async def test_a_mention_means_the_file_beside_the_user(either, write, root, name):
    write({f"web/{name}": "WEB = 1", f"svc/{name}": "SVC = 1"})
    await ask_in(either, Scope(root, bases=(root / "web", root)), f"What is in @{name} ?")
    assert "WEB = 1" in either.prompt
    turn = await ask_in(either, Scope(root), f"What is in @{name} ?")
    assert f"Name one of: svc/{name}, web/{name}." in turn.notices[0]


async def test_a_file_of_another_open_folder_can_be_mentioned(either, write, root, folders):
    (other := root.with_name("other")).mkdir()
    (other / "my notes.md").write_text("zebra stripes")
    (other / "secrets.yaml").write_text("HUSH")
    scope = Scope(root, others=[other])
    with Indexes(folders).searcher(scope, print) as searcher:
        [item] = suggest("See @my", ActionRegistry.read(folders, root), searcher)
    for mention in (item.text, "@my notes.md", "@../other/my notes.md"):
        await ask_in(either, scope, f"What is in {mention} and @other/secrets.yaml?")
        assert ("zebra stripes" in either.prompt, "HUSH" in either.prompt) == (True, False)


@pytest.mark.parametrize("name", ["Untitled-1", "local_settings.py"])
async def test_an_unsaved_or_ignored_file_goes_along_only_if_selected(either, write, root, name):
    write({".gitignore": "local_*", ".git/HEAD": "", "local_settings.py": CODE})
    path = root / name if name.endswith(".py") else None
    focus = Focus(
        name, path, text=CODE, cursor=1, uri=path.as_uri() if path else f"untitled:{name}"
    )
    await either.ask("What does this do?", says("Nothing."), focus=focus)
    assert "def total(a):" not in either.prompt
    await either.ask("What does this do?", says("Nothing."), focus=replace(focus, lines=(1, 2)))
    assert "def total(a):" in either.prompt


async def test_a_notebooks_cells_are_searched_without_their_outputs(either, write):
    plot = {"data": {"image/png": "QUJD" * 2_000_000}}
    cell = {
        "cell_type": "code",
        "source": ["import os\n", "LEARNING_RATE = 37\n"],
        "outputs": [plot],
    }
    write({"train.ipynb": json.dumps({"cells": [cell]}, indent=1)})
    turn = await either.ask("What is LEARNING_RATE?", says("It is 37."))
    assert ("LEARNING_RATE = 37" in either.prompt, "QUJD" in either.prompt) == (True, False)
    assert turn.citations[0].path == "train.ipynb"


@pytest.mark.parametrize(
    ("encoding", "remark"),
    [
        ("cp1252", "Le prix du café, déjà réglé à la caisse, pour un été très chaud"),
        ("shift_jis", "これは商品の値段を計算する関数です。税金は含まれません"),
        ("utf-16", "café"),
    ],
)
async def test_source_in_another_encoding_is_searched_and_read(either, write, encoding, remark):
    write({"shop.py": f"def price():\n    # {remark}\n    return 3\n".encode(encoding)})
    turn = await either.ask("What does price return?", says("It returns 3."))
    assert (remark in either.prompt, turn.notices) == (True, [])


async def test_a_notebook_that_was_run_is_its_cells_to_git_too(agent, write, commit, git):
    def notebook(rate, output):
        outputs = [{"output_type": "stream", "text": [output]}]
        cell = {"cell_type": "code", "source": ["a = 1\n", f"RATE = {rate}"], "outputs": outputs}
        return {"train.ipynb": json.dumps({"cells": [cell]}, indent=1)}

    commit(notebook(1, "HUSH"))
    write(notebook(2, "HUSH HUSH"))
    git("add", ".")
    await agent.ask("/commit", says("Raise the rate"))
    assert ("RATE = 2" in agent.prompt, "HUSH" in agent.prompt) == (True, False)
    missed = calls("propose_edit", path="train.ipynb", old="outputs", new="x")
    edit = calls("propose_edit", path="train.ipynb", old="a = 1\nRATE = 2", new="RATE = 3")
    looks = [
        calls("git_diff", path="train.ipynb"),
        calls("git_diff"),
        calls("grep", pattern="HUS+"),
    ]
    turn = await agent.ask("Go on", *looks, missed, edit, says("Done."))
    assert "HUSH" not in agent.prompt
    [cell] = json.loads(turn.proposal.files[0].after)["cells"]
    assert (cell["source"], cell["outputs"][0]["text"]) == (["RATE = 3"], ["HUSH HUSH"])


@pytest.mark.parametrize(
    "line",
    [
        "./pay.py",
        ".\\pay.py",
        "pay.py # salaries",
        '"pay.py"',
        "*.{py,csv}",
        "a.py, pay.py",
        "ROOT/pay.py",
    ],
)
async def test_an_ignore_line_hides_what_its_writer_meant(either, write, line, tmp_path):
    either.root = (tmp_path / "plain").resolve()
    write(
        {
            "../plain/.deskmateignore": line.replace("ROOT", str(either.root)),
            "../plain/pay.py": "SALARY = 'HUSH'\n",
        }
    )
    await either.ask("What is SALARY in @pay.py?", says("I do not know."))
    assert "HUSH" not in either.prompt


async def test_a_commit_knows_of_renames_and_deletions(bench, commit, git):
    commit({"old.py": CODE * 5, "gone.py": "GONE = 1\n"})
    git("mv", "old.py", "new.py")
    git("rm", "gone.py")
    turn = await bench.ask("/commit", says("Sure! Here is a message:\n```\nRename old\n```"))
    assert "new.py (renamed from old.py)\n\ngone.py (deleted)\n\n" in bench.prompt
    assert "`GONE` in gone.py was removed" in bench.prompt
    assert "".join(bench.heard.of("text")) == turn.answer == "Rename old"


async def test_a_commits_diff_is_not_sent_again_once_its_file_is_hidden(agent, write, git):
    write({"a.py": "HUSH = 1\n"})
    git("add", "a.py")
    await agent.ask("/commit", says("Add a"), thread="t")
    await agent.ask("Shorter, please", says("Add"), thread="t")
    assert "HUSH" in agent.prompt
    write({".deskmateignore": "a.py"})
    await agent.ask("Thanks", says("Fine."), thread="t")
    assert "HUSH" not in agent.prompt


async def test_a_change_inside_a_submodule_is_seen(bench, write, root, git, commit):
    write({"lib/a.py": "A = 1\n", "lib/.env": "HUSH=1\n"})
    for arguments in (["init"], ["add", "."], ["commit", "-m", "A"]):
        git("-C", "lib", *arguments)
    commit({})
    git("-C", "lib", "config", "filter.x.clean", "touch ../ran")
    write({"lib/a.py": "A = 22\n", "lib/.env": "HUSH=22\n", "lib/.gitattributes": "* filter=x\n"})
    await bench.ask("What did I change?", chooses("review"), says("A."))
    assert ("`A = 1` became `A = 22`" in bench.prompt, "HUSH" in bench.prompt) == (
        True,
        False,
    )
    assert not (root / "ran").exists()
    subprocess.run(["git", "diff"], cwd=root / "lib", check=True, capture_output=True)
    assert (root / "ran").exists()


async def test_a_citation_is_where_the_value_is(bench, write):
    text = '"""The mail relay.\n\nIt sends each outgoing mail.\n"""\n' + "a = b\n" * 14
    write({"mail.py": f"{text}RELAY = 2587\n"})
    turn = await bench.ask("Which port is in @mail.py?", says("Mail goes to 2587 (mail.py:1-3)."))
    assert [(each.line, each.end_line) for each in turn.citations] == [(17, 19)]


@pytest.mark.parametrize("remark", ["Voilà le fichier\n{}", "{}\nHoffe, das hilft"])
async def test_words_around_a_reply_reach_no_diff(bench, write, root, remark):
    write({"app.yml": "name: shop\nport: 1\n"})
    new, focus = "name: shop\nport: 2", Focus("app.yml", root / "app.yml", lines=(1, 2))
    replies = says(remark.format(new)), says(f"```\n{new}\n```")
    turn = await bench.ask("/edit use port 2", *replies, focus=focus)
    assert turn.proposal.files[0].after == f"{new}\n"


async def test_a_forgotten_value_is_gone_wherever_it_stood_and_no_other_answer_suffers(bench):
    for fact in ("the staging password is hunter2zz", "we use pytest"):
        await bench.ask(f"/remember {fact}")
    await bench.ask("How do I connect?", says("Run `psql -W hunter2zz`."), thread="t")
    await bench.ask("What is a fixture?", says("A pytest fixture sets things up."), thread="t")
    for words in ("staging password", "we use pytest"):
        await bench.ask(f"/forget {words}")
    await bench.ask("And then?", says("Done."), thread="t")
    assert "hunter2zz" not in bench.prompt
    assert "A pytest fixture sets things up." in bench.prompt
