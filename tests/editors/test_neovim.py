import contextlib
import time

import psutil
import pytest

from tests.support.editors import (
    FIRST_HUNK,
    FOUR_FILES,
    INVOKED,
    LONG_QUESTION,
    PRICE,
    TWO_HUNKS,
    eventually,
    failing_edits,
    four_files,
    on_disk,
    reasons,
    thinks,
)
from tests.support.fake_server import call, status, text
from tests.support.neovim import Neovim

pytestmark = [pytest.mark.slow, pytest.mark.editor]

ERROR, WARN = 1, 2


@pytest.fixture
def start(program, root, monkeypatch):
    monkeypatch.chdir(root)
    with contextlib.ExitStack() as started:
        yield lambda *commands: started.enter_context(Neovim(program, root, *commands))


def test_chat(start, fake, root):
    editor = start()
    fake.script += [call("read_file", {"path": "limits.py"}), text("8123:\n```py\nmore = 1\n```")]
    editor.command("Deskmate chat")
    editor.keys("What is in @lim")
    eventually(lambda: str(editor.nvim.call("complete_info")["items"]), "@limits.py")
    editor.keys("<C-n>?<C-s>")
    editor.shows("/chat", "## What is in @limits.py?\n\n> → read_file limits.py")
    editor.shows("/chat", "`limits.py:1-2`")
    assert "code is sent to 127.0.0.1" in editor.lua("return require('deskmate').status()")
    editor.keys("<Esc><C-w>k?more<CR>gygi")
    editor.shows("price.py", "def price(count):\nmore = 1\n")
    assert editor.nvim.call("getreg", '"') == "more = 1\n"
    editor.keys("<C-w>p/limits.py:1<CR><CR>")
    eventually(
        lambda: f"{editor.nvim.current.buffer.name}:{editor.nvim.call('line', '.')}",
        f"{root}/limits.py:1",
    )

    fake.script += [text("So far", hang=True), text("Again.")]
    editor.command("Deskmate ask Hi")
    editor.shows("/chat", "So far")
    editor.command("Deskmate stop")
    editor.shows("/chat", "Stopped.")
    assert fake.hung_up.wait(30)
    editor.command("Deskmate retry")
    editor.shows("/chat", "Again.")

    later = start()
    later.command("Deskmate chat")
    later.shows("/chat", "Again.")
    later.command("Deskmate new")
    later.shows("/chat", "Ask about this workspace")
    later.choose("What is in")
    later.command("Deskmate threads")
    later.shows("/chat", "Again.")


def test_threads_are_kept_up_in_their_own_workspace(start, fake, tap, tmp_path):
    def ask(command, answer):
        fake.script.append(text(answer))
        editor.command(command)
        editor.shows("/chat", answer)
        editor.rests()
        return tap.last_turn()["workspace"], tap.last_turn().get("thread")

    (tmp_path / "other/.git").mkdir(parents=True)
    editor = start()
    here, _ = ask("Deskmate ask Tidy up", "One.")
    editor.command("Deskmate rename Café plans")
    editor.says("is now “Café plans”")
    editor.command(f"edit {tmp_path}/other/a.py | wincmd b")
    assert ask("Deskmate retry", "Two.") == (here, "Café plans")
    assert ask("wincmd t | Deskmate ask Tidy up", "Other.") == ((tmp_path / "other").as_uri(), None)
    assert ask("edit price.py | Deskmate ask Tidy up", "Three.") == (here, "Café plans")

    editor.command("Deskmate export")
    eventually(lambda: editor.nvim.current.buffer[:], "# Café plans")
    assert editor.nvim.eval("[bufname(), &filetype, &modified]") == ["", "markdown", 1]
    editor.command("bwipeout!")

    editor.lua("vim.ui.select = function(items, _, chosen) chosen(items[1]) print('asked') end")
    editor.command("Deskmate delete")
    editor.says("asked")
    assert tap.sent("deskmate/deleteThread") == []
    editor.choose("Delete")
    editor.command("Deskmate delete")
    editor.shows("/chat", "Ask about this workspace")
    assert ask("Deskmate ask Tidy up", "Anew.") == (here, None)


def test_typing_prepares_the_turn_that_is_then_sent(start, fake, tap):
    editor = start()
    fake.script += [text("So far", hang=True), text(TWO_HUNKS)]
    eventually(lambda: editor.lua("return require('deskmate').status()"), "idle")
    editor.command("2Deskmate chat")
    editor.keys("Explain it")
    eventually(tap.prepared, "Explain it")
    editor.keys("<C-s>")
    editor.shows("/chat", "So far")
    assert tap.sent("deskmate/prepare") == [tap.last_turn()]
    editor.keys("while it runs")
    time.sleep(0.6)
    editor.keys("<Esc>")
    editor.command("Deskmate stop")
    editor.keys("0q:Deskmate chat<CR>")
    time.sleep(0.6)

    editor.keys("<Esc>q:%Deskmate edit<CR>")
    eventually(tap.prepared, "/edit ")
    editor.keys("change it")
    eventually(tap.prepared, "/edit change it")
    editor.keys("<CR>")
    editor.shows("after/price.py", TWO_HUNKS)
    assert tap.prepared() == ["Explain it", "/edit ", "/edit change it"]
    assert tap.sent("deskmate/prepare")[-1] == tap.last_turn()
    assert "thread" in tap.last_turn()


def test_the_servers_question_needs_a_yes(start, tap):
    editor = start()
    eventually(lambda: editor.lua("return require('deskmate').status()"), "idle")
    editor.nvim.ui_attach(160, 50)
    for keys, reply in {"<Esc>": None, "<CR>": None, "2<CR>": {"title": "Allow"}}.items():
        tap.ask(keys, LONG_QUESTION)
        eventually(lambda: editor.nvim.api.get_mode()["mode"], "c")
        editor.keys(keys)
        assert tap.reply(keys) == reply


def test_explain_a_selection_and_continue_in_chat(start, fake):
    editor = start("xmap X <Plug>(deskmate-explain)")
    fake.script.append(text("It sets the unit."))
    editor.lua(
        "vim.diagnostic.set(vim.api.nvim_create_namespace('x'), 0, ...)",
        [{"lnum": 1, "col": 0, "message": "odd"}],
    )
    editor.keys("jVX")
    editor.shows("/answer", "It sets the unit.\n\n- `price.py:2`")
    assert "```python\nunit = 3\n```\nProblem in `unit = 3`: odd" in fake.prompt
    editor.keys("c")
    editor.shows("/chat", "## /explain\n\nIt sets the unit.")


def test_an_edit_needs_a_yes_and_unchanged_text(start, fake, root):
    editor = start()
    editor.propose(fake, TWO_HUNKS)
    editor.keys("r")
    editor.says("Nothing was changed")
    assert editor.text() == PRICE

    editor.propose(fake, TWO_HUNKS)
    editor.keys("q")
    editor.keys("ggjjA0<Esc>:Deskmate accept<CR>")
    editor.says("has changed there")
    assert editor.text() == PRICE.replace("1", "10")

    editor.keys("uggO# above<Esc>:Deskmate review<CR>Gxa")
    editor.says("Changed price.py")
    assert editor.text() == f"# above\n{FIRST_HUNK}"
    editor.command("undo")
    assert editor.text() == f"# above\n{PRICE}"
    assert (root / "price.py").read_text() == PRICE


def test_the_menu_offers_to_fix_what_another_server_found(start, fake, tap):
    editor = start()
    eventually(lambda: editor.lua("return require('deskmate').status()"), "idle")
    found = [("a hint", 1, 4), ("elsewhere", 0, 1), ("too low", 1, 1)]
    editor.lua(
        "vim.diagnostic.set(vim.api.nvim_create_namespace('linter'), 0, ...)",
        [{"lnum": n, "col": 0, "message": said, "severity": rank} for said, n, rank in found],
    )
    fake.script.append(text(FIRST_HUNK))
    editor.nvim.ui_attach(160, 50)
    editor.command("set cmdheight=1")
    editor.keys("jgra")
    eventually(lambda: editor.nvim.api.get_mode()["mode"], "c")
    editor.keys("1<CR>")
    eventually(lambda: [not fake.script], True)
    assert not editor.nvim.api.get_mode()["blocking"]  # as at "Press ENTER"
    editor.shows("after/price.py", "unit = 4")
    assert "too low" in fake.prompt
    sent = tap.sent("textDocument/codeAction")[-1]["context"]["diagnostics"]
    assert [each["message"] for each in sent] == ["too low", "a hint"]


def test_a_code_action_and_a_proposal_across_files(start, fake, tap, root):
    editor = start()
    fake.script.append(text("Gives the price."))
    eventually(lambda: editor.lua("return require('deskmate').status()"), "idle")
    editor.choose("Write the docstring")
    editor.lua("vim.lsp.buf.code_action()")
    editor.shows("after/price.py", '"""Gives the price."""')
    assert tap.sent("textDocument/codeAction")[-1]["context"]["triggerKind"] == INVOKED
    editor.keys("r")
    editor.says("Nothing was changed")
    editor.lua("require('deskmate.commands').run_code_action({ text = '/my-café_2' }, 0)")
    editor.shows("/chat", "## /my-café_2")
    editor.rests()
    fake.script += [
        call("propose_edit", {"path": "limits.py", "old": "8123", "new": "9"}),
        call("propose_edit", {"path": "new/a.py", "old": "", "new": "a = 1"}),
        call("propose_edit", {"path": "pkg/__init__.py", "old": "", "new": ""}),
        text("Done."),
    ]
    editor.command("Deskmate ask Tidy up")
    editor.shows("after/limits.py", "= 9")
    editor.keys("]f")
    editor.shows("after/new/a.py", "a = 1")
    editor.keys("a")
    editor.says("Changed limits.py, new/a.py")
    assert (root / "new/a.py").read_text() == "a = 1\n"
    assert (root / "limits.py").read_text() == "\nMOST_ITEMS = 9\n"
    assert not (root / "pkg/__init__.py").read_text().strip()


def test_reasoning_is_folded_also_where_it_looked_like_the_answer_at_first(start, fake):
    editor = start()
    look = reasons("Where is it?", call("read_file", {"path": "limits.py"}))
    fake.script += [look, text("So that is it.\n</think>\n\nIt is 8123.", hang=True)]
    editor.command("Deskmate ask How many items fit?")
    editor.shows("/chat", "> → read_file limits.py ▸\n\nIt is 8123.")
    editor.press("/chat", "Reasoning", "<CR>")
    editor.shows("/chat", ">     Where is it?\n>     \n>     So that is it.\n")


def test_four_kinds_of_file_are_accepted_whole_and_new_errors_offered(start, fake, tap, root):
    editor = start()
    editor.command("normal Go# unsaved")
    editor.command("split old.py | wincmd p")
    editor.report("price.py", (1, ERROR, "known"))
    fake.script += [thinks("First a look.", call("read_file", {"path": "old.py"})), *four_files()]
    editor.command("Deskmate ask Tidy up")
    editor.shows("/files", "renamed")
    assert sorted(" ".join(row[4:].split()) for row in editor.text("/files").splitlines()) == (
        FOUR_FILES
    )
    assert " · agent · " in editor.lua("return require('deskmate').status()")
    editor.press("/files", "renamed", "<CR>")
    assert editor.text("before/price.py") == f"{PRICE}# unsaved\n"
    assert editor.lua("return { vim.wo.diff, vim.wo.wrap }") == [True, True]
    editor.keys("q")

    editor.shows("/chat", "> First a look.\n> → read_file old.py ▸\n")
    assert "UNUSED" not in editor.text("/chat")
    editor.press("/chat", "read_file", "<CR>")
    editor.press("/chat", "UNUSED = 1", "<CR>")
    assert "UNUSED" not in editor.text("/chat")
    editor.press("/chat", "- deleted `old.py`", "<CR>")
    assert editor.text("before/old.py") == "UNUSED = 1\n"

    editor.keys("a")
    editor.says("Saved.")
    assert (root / "shop/cost.py").read_text() == f"{FIRST_HUNK}# unsaved\n"
    assert (root / "new/a.py").read_text() == "a = 1\n"
    assert editor.text("cost.py") == f"{FIRST_HUNK}# unsaved\n"
    assert editor.text("price.py") == editor.text("old.py") == ""
    assert len(editor.nvim.windows) == 4

    editor.report("shop/cost.py", (2, ERROR, "known"), (3, ERROR, "no\n  tax"), (1, WARN, "hm"))
    editor.report("limits.py", (2, ERROR, "low"))
    editor.report("other.py", (1, ERROR, "elsewhere"))
    editor.says("2 new errors")
    editor.command("Deskmate rename Moving")
    editor.says("is now")
    editor.command("Deskmate new")
    fake.script.append(text("On it."))
    editor.command("stopinsert | Deskmate errors")
    editor.shows("/chat", "On it.")
    assert tap.last_turn() == {
        "text": "Fix these errors:\nlimits.py:2: low\nshop/cost.py:3: no tax",
        "thread": "Moving",
        "workspace": tap.sent("deskmate/chat")[0]["workspace"],
    }

    editor.press("cost.py", "unit", "uu")
    assert editor.text("cost.py") == PRICE


def test_a_follow_up_replaces_the_proposal_and_files_can_be_skipped(start, fake, root):
    editor, before = start(), on_disk(root)
    fake.script += [call("propose_delete", {"path": "old.py"}), text("Gone.")]
    editor.command("Deskmate ask Tidy up")
    editor.shows("before/old.py", "UNUSED")
    fake.script += [call("propose_edit", {"path": "old.py", "old": "", "new": "UNUSED = 1\n"})]
    fake.script += [text("It stays.")]
    editor.command("Deskmate ask Never mind")
    editor.shows("/chat", "It stays.")
    editor.rests()
    editor.command("Deskmate review")
    editor.says("there is no proposal")

    fake.script += four_files()
    editor.command("Deskmate ask Tidy up")
    editor.press("/files", "new/a.py", "x")
    editor.press("/files", "limits.py", "<CR>X")
    editor.press("/files", "renamed", "<CR>m")
    editor.shows("/files", "shop/cost.py  (keeps its old name)")
    assert editor.text("/files").count("(skipped)") == 2
    editor.keys("a")
    editor.says("Saved.")
    del before["old.py"]
    assert on_disk(root) == before | {"price.py": FIRST_HUNK}


def test_an_edit_that_fails_anywhere_changes_nothing(start, tap, root):
    def refusal(name, edit):
        reply = tap.apply(name, edit)
        assert not reply["applied"]
        assert (on_disk(root), editor.text()) == (before, f"{PRICE}# unsaved\n")
        assert [b.name for b in editor.nvim.buffers if b.options["modified"]] == [
            str(root / "price.py")
        ]
        assert editor.text("made/a.py") == ""
        return reply["failureReason"]

    editor, before, edits = start(), on_disk(root), failing_edits(root)
    eventually(lambda: editor.lua("return require('deskmate').status()"), "idle")
    editor.command("normal Go# unsaved")
    for reason, edit in edits.items():
        assert reason in refusal(reason, edit)

    edit = {"documentChanges": edits["could not"]["documentChanges"][:-1]}
    editor.command("autocmd BufFilePost */moved/* throw 'a plugin broke'")
    assert "a plugin broke" in refusal("late", edit)
    assert str(root / "limits.py") in [buffer.name for buffer in editor.nvim.buffers]
    editor.command("setlocal nomodifiable")
    assert refusal("locked", edit) == "price.py is not modifiable"


def test_part_of_a_line_in_an_unnamed_buffer(start, fake):
    editor = start()
    fake.script.append(text("z"))
    editor.keys(":enew<CR>i😀 y;<Esc>hv:Deskmate edit rename<CR>")
    eventually(lambda: editor.nvim.current.line, "😀 z;")
    editor.keys("a")
    editor.says("Changed")
    assert (editor.nvim.current.buffer.name, editor.nvim.current.line) == ("", "😀 z;")


def test_a_missing_or_dead_server_says_what_to_do(start, fake):
    editor = start("let g:deskmate = {'cmd': ['no-such-deskmate'], 'autostart': v:false}")
    editor.lua("vim.notify = function(message) vim.api.nvim_echo({{message}}, true, {}) end")
    editor.command("Deskmate restart")
    editor.says("is not on PATH")
    editor.command("unlet g:deskmate | checkhealth deskmate")
    eventually(lambda: "\n".join(editor.nvim.current.buffer), "OK deskmate 0.")
    fake.script += [text("So far", hang=True), text("Back.")]
    editor.command("tabonly | Deskmate ask Hi")
    editor.shows("/chat", "So far")
    psutil.Process(editor.nvim.call("getpid")).children()[0].kill()
    editor.says(":Deskmate restart")
    editor.command("Deskmate restart")
    editor.command("Deskmate retry")
    editor.shows("/chat", "Back.")
    editor.command("help deskmate")
    assert editor.nvim.call("getcompletion", "Deskmate e", "cmdline") == [
        "edit",
        "errors",
        "explain",
        "export",
    ]


def test_the_real_model(start, with_small_model, folders):
    editor = start()
    eventually(lambda: editor.lua("return require('deskmate').status()"), "idle")
    assert not folders.engines.exists()
    editor.command("Deskmate ask What is the value of MOST_ITEMS?")
    editor.shows("/chat", "`limits.py:2`")
    assert "8123" in editor.text("/chat")


def test_the_download_question(start, folders):
    editor = start()
    editor.lua("vim.fn.inputlist = function(lines) vim.g.asked = lines[1] return 0 end")
    editor.command("Deskmate ask What is the value of MOST_ITEMS?")
    editor.shows("/chat", "the download was not confirmed")
    assert editor.nvim.vars["asked"].endswith("from huggingface.co?")
    assert not list(folders.models.rglob("*.gguf"))


def test_a_thread_comes_back_whole_with_both_its_proposals(start, fake):
    editor = start()
    fake.script.append(text("So far", hang=True))
    editor.command("Deskmate ask Hello")
    editor.shows("/chat", "So far")
    editor.command("Deskmate stop")
    editor.propose(fake, TWO_HUNKS)
    editor.keys("q")
    editor.command("edit limits.py")
    fake.script.append(text("MOST_ITEMS = 9"))
    editor.command("%Deskmate edit change it")
    editor.shows("after/limits.py", "MOST_ITEMS = 9")
    editor.command("Deskmate reject")
    editor.shows("/chat", "> Nothing was changed.")

    editor = start()
    editor.command("Deskmate chat")
    for words in ("So far\n\nStopped.", "> It waits for you", "> Rejected."):
        editor.shows("/chat", words)
    editor.keys("<Esc>")
    editor.press("/chat", "> Diff", "<CR>")
    editor.shows("/chat", "+    unit = 4")
    editor.command("Deskmate accept")
    editor.shows("after/price.py", TWO_HUNKS)
    editor.command("Deskmate accept")
    editor.shows("%/price.py", TWO_HUNKS)


def test_a_retry_goes_to_the_first_target_and_an_unnamed_buffer_is_sent(start, fake):
    editor = start()
    fake.script += [status(400, "not now"), text("unit = 4", hang=True), text("It prints.")]
    editor.command("2Deskmate edit change it")
    editor.says("not now")
    editor.command("normal! ggO")
    editor.command("Deskmate retry")
    eventually(lambda: [len(fake.requests)], 2)
    assert "```python\nunit = 3\n```" in fake.prompt
    editor.command("Deskmate new")
    eventually(lambda: [fake.hung_up.is_set()], True)
    editor.command(
        "stopinsert | tabnew | call setline(1, 'print(77)') | %Deskmate ask What is this?"
    )
    editor.shows("/chat", "It prints.")
    assert "print(77)" in fake.prompt


def test_the_models_plan_is_a_checklist(start, fake):
    editor = start()
    fake.script += [
        call("update_plan", {"steps": ["Look", "Edit"], "done": 1}),
        text("Which file?"),
    ]
    editor.command("Deskmate ask Tidy up")
    editor.shows("/chat", "> - [x] Look\n> - [ ] Edit\n")
