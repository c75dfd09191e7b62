import json

import pytest
from playwright.sync_api import expect

from tests.support.editors import (
    EDITORS,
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
from tests.support.vscode import running

pytestmark = [pytest.mark.slow, pytest.mark.editor]
UNTRUSTED = "<img src=x> ![a](http://127.0.0.1:9/a.png) [run](command:workbench.action.quit)"


@pytest.fixture
def root(tmp_path):
    """code-server reads its folder from a URL, and cannot open a name with # or % in it."""
    (tmp_path / "my é").mkdir()
    return (tmp_path / "my é").resolve()


@pytest.fixture
def code(program, vsix, tmp_path, root, write):
    write(
        {".vscode/settings.json": json.dumps({"deskmate.path": "/a/workspace/must/not/set/this"})}
    )
    with running(program("code-server"), program("chromium"), vsix, tmp_path, root) as code:
        expect(code.status).to_contain_text("idle")
        code.open("price.py")
        yield code


@pytest.fixture
def two_folders(program, vsix, tmp_path, root, tap):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/notes.py").touch()
    both = tmp_path / "both.code-workspace"
    both.write_text(json.dumps({"folders": [{"path": "other"}, {"path": root.name}]}))
    with running(program("code-server"), program("chromium"), vsix, tmp_path, both) as code:
        expect(code.status).to_contain_text("idle")
        code.open("price.py")
        yield code


def test_the_manifest_and_the_code_name_the_same_commands():
    manifest = json.loads((EDITORS / "vscode/package.json").read_text("utf-8"))
    source = (EDITORS / "vscode/src/extension.ts").read_text("utf-8")
    names = [
        each["command"].removeprefix("deskmate.") for each in manifest["contributes"]["commands"]
    ]
    assert [n for n in names if f'"{n}"' not in source and f"    {n}" not in source] == []


def test_chat(fake, code):
    fake.script += [
        call("read_file", {"path": "limits.py"}),
        call("update_plan", {"steps": ["Look", "Tell"], "done": 2}),
        text(f"8123 {UNTRUSTED}\n```py\nmore = 1\n```"),
    ]
    code.run("Deskmate: Open Chat")
    box = code.chat.get_by_label("Message")
    box.press_sequentially("What is in @lim")
    expect(code.chat.get_by_role("option")).to_contain_text("@limits.py")
    box.press("Tab")
    box.press("Enter")
    expect(code.chat.locator(".step").first).to_have_text("→ read_file limits.py")
    expect(code.chat.get_by_role("button", name="Retry")).to_be_visible()
    expect(code.chat.locator(".plan div")).to_have_text(["☑ Look", "☑ Tell"])
    expect(code.chat.locator(".answer img, .answer a[href^=command]")).to_have_count(0)
    code.chat.get_by_role("button", name="Insert").click()
    eventually(code.text, "more = 1")
    code.chat.get_by_role("button", name="limits.py:1-2").click()
    expect(code.page.locator(".statusbar")).to_contain_text("Ln 1, Col 1")
    expect(code.status).to_contain_text("code is sent to 127.0.0.1")

    fake.script += [text("So far", hang=True), text("Again.")]
    code.ask("Hi")
    expect(code.chat.locator("main")).to_contain_text("So far")
    code.chat.get_by_role("button", name="Stop").click()
    code.chat.get_by_role("button", name="Retry").click()
    expect(code.chat.locator("main")).to_contain_text("Again.")

    code.run("File: Save All Files")
    code.page.reload()
    expect(code.status).to_contain_text("idle")
    code.run("Deskmate: Open Chat")
    expect(code.chat.locator("main")).to_contain_text("Again.")
    code.run("Deskmate: New Thread")
    expect(code.chat.locator("#welcome")).to_be_visible()
    code.run("Deskmate: Pick Thread")
    code.page.get_by_role("option", name="What is in").click()
    expect(code.chat.locator("main")).to_contain_text("Again.")

    *_, server = (
        p for p in code.server.children(recursive=True) if p.cmdline()[-2:] == ["serve", "--stdio"]
    )
    server.kill()
    code.notified("server stopped")
    code.page.get_by_role("button", name="Restart", exact=True).click()
    expect(code.status).to_contain_text("idle")


def test_threads_preparing_and_the_servers_question(fake, tap, two_folders, root):
    def answered(act, answer):
        fake.script.append(text(answer))
        act()
        expect(code.chat.locator(".answer").last).to_contain_text(answer[-4:])
        expect(retry).to_be_visible()
        return tap.last_turn()["workspace"], tap.last_turn().get("thread")

    code, here = two_folders, root.as_uri()
    box, retry = code.chat.get_by_label("Message"), code.chat.get_by_role("button", name="Retry")
    code.run("Deskmate: Open Chat")
    box.fill("Tidy up")
    eventually(tap.prepared, "Tidy up")
    table = "| Part | Tokens |\n|---|--:|\n| Instructions and tools | 1,204 |\n| Thread | 88 |"
    assert answered(lambda: box.press("Enter"), f"{table}\n\nOne.") == (here, None)
    assert tap.sent("deskmate/prepare") == [tap.last_turn()]
    expect(code.chat.get_by_role("cell", name="88")).to_have_css("text-align", "right")

    code.run("Deskmate: Rename Thread")
    code.page.get_by_text("Thread name").first.wait_for()
    code.keys.type("Plans\n")
    expect(code.page.locator(".statusbar")).to_contain_text("is now “Plans”")
    code.run("Deskmate: Edit by Instruction")
    eventually(tap.prepared, "/edit ")
    code.page.locator(".quick-input-box input").fill("change it")
    eventually(tap.prepared, "/edit change it")
    code.keys.press("Escape")
    assert tap.prepared() == ["Tidy up", "/edit ", "/edit change it"]
    assert tap.sent("deskmate/prepare")[-1]["thread"] == "Plans"

    code.open("notes.py")
    assert answered(retry.click, "Two.") == (here, "Plans")
    code.run("Deskmate: Export Thread")
    eventually(code.text, "# Plans")
    expect(code.page.locator(".tab.active.dirty")).to_be_visible()
    assert answered(lambda: code.ask("Tidy up"), "Three.") == (here, "Plans")

    code.run("Deskmate: Delete Thread")
    expect(code.dialog).to_contain_text("Delete the thread “Plans”?")
    code.keys.press("Escape")
    expect(code.dialog).to_be_hidden()
    code.run("Deskmate: Delete Thread")
    code.dialog.get_by_role("button", name="Delete").click()
    expect(code.chat.locator("#welcome")).to_be_visible()
    assert tap.sent("deskmate/deleteThread") == [{"workspace": here, "thread": "Plans"}]

    tap.ask("no", LONG_QUESTION)
    expect(code.dialog).to_contain_text(LONG_QUESTION, use_inner_text=True)
    assert sorted(code.dialog.locator(".dialog-buttons a").all_text_contents()) == ["Allow", "No"]
    code.keys.press("Escape")
    assert tap.reply("no") == {"title": "No"}
    tap.ask("yes", LONG_QUESTION)
    code.read_dialog()
    code.dialog.get_by_role("button", name="Allow").click()
    assert tap.reply("yes") == {"title": "Allow"}


def test_explain_and_edit(fake, tap, code, root):
    def propose():
        fake.script.append(text(TWO_HUNKS))
        code.open("price.py")
        code.keys.press("Control+A")
        code.run("Deskmate: Edit by Instruction")
        code.page.get_by_text("What should change?").first.wait_for()
        code.keys.type("change it\n")
        expect(code.page.locator(".tab.active")).to_contain_text("price.py (proposed)")

    def act(name):
        code.page.locator(".editor-actions").get_by_role("button", name=name).click()

    def closed():
        expect(code.page.locator(".tab", has_text="(proposed)")).to_have_count(0)
        return code.text()

    fake.script.append(text(f"It sets the unit. {UNTRUSTED}"))
    for key in ("Control+Home", "ArrowDown", "Shift+End", "Control+Period"):
        code.keys.press(key)
    code.choose_action("Deskmate: Explain")
    assert INVOKED in [p["context"]["triggerKind"] for p in tap.sent("textDocument/codeAction")]
    expect(code.page.locator(".review-widget")).to_contain_text("It sets the unit.")
    expect(
        code.page.locator(".comment-body img, .comment-body a[data-href^=command]")
    ).to_have_count(0)
    assert "```python\nunit = 3\n```" in fake.prompt
    code.page.get_by_role("button", name="Continue in Chat").click()
    expect(code.chat.locator("main")).to_contain_text("It sets the unit.")

    propose()
    act("Reject Proposal")
    assert closed() == PRICE

    propose()
    code.run("View: Close Editor")
    assert closed() == PRICE
    code.open("price.py")
    for key in ("Control+Home", "ArrowDown", "ArrowDown", "End", "0"):
        code.keys.press(key)
    code.chat.get_by_role("button", name="Accept").click()
    code.notified("has changed there")
    assert code.text() == PRICE.replace("1", "10")

    code.open("price.py")
    code.keys.press("Control+Z")
    code.run("Deskmate: Reopen Proposal")
    act("Accept Some Hunks")
    code.tick("price.py:2")
    assert closed() == FIRST_HUNK

    propose()
    act("Accept Proposal")
    assert closed() == TWO_HUNKS
    assert (root / "price.py").read_text() == PRICE

    fake.script.append(text("def test_price():\n    assert price(0) == -1"))
    code.run("Deskmate: Write Tests")
    expect(code.page.locator(".tab.active")).to_contain_text("test_price.py (proposed, new)")
    act("Accept Proposal")
    expect(code.page.locator(".statusbar")).to_contain_text("Changed test_price.py")
    expect(code.page.locator(".tab.active")).to_have_text("test_price.py")


def test_proposals_across_files(fake, tap, code, root, write):
    def button(name):
        return code.chat.get_by_role("button", name=name)

    def propose(*replies):
        fake.script += replies
        code.ask(f"Tidy up, part {len(fake.requests)}")  # the same words again would be a retry
        eventually(lambda: [len(fake.script)], 0)
        expect(button("Stop")).to_be_hidden()

    def resolved():
        expect(code.page.locator(".tab", has_text="(proposed")).to_have_count(0)

    write({"a.css": "a {\n  color: red;\n}\nb { : }\n"})
    before = on_disk(root)
    code.keys.press("Control+End")
    code.keys.type("# unsaved")
    for reason, edit in failing_edits(root).items():
        assert reason in tap.apply(reason, edit)["failureReason"]
        assert on_disk(root) == before
    code.open("price.py")
    assert code.text() == f"{PRICE}# unsaved"

    code.run("Deskmate: Open Chat")
    look = thinks("First a look.", call("read_file", {"path": "old.py"}))
    fake.script += [reasons("Where is it? ", look), text("Here.</think>So far", hang=True)]
    code.ask("Tidy up")
    expect(code.chat.locator(".answer")).to_have_text("So far")
    expect(code.chat.locator(".reasoning")).to_be_hidden()
    code.chat.get_by_text("Reasoning").click()
    expect(code.chat.locator(".reasoning")).to_have_text("Where is it? Here.", use_inner_text=True)
    expect(code.chat.locator(".result")).to_be_hidden()
    code.chat.locator(".step").click()
    button("Stop").click()
    expect(button("Retry")).to_be_visible()
    expect(code.chat.locator(".result")).to_contain_text("UNUSED = 1", use_inner_text=True)
    expect(code.chat.locator(".thought").last).to_have_text("First a look.")
    expect(code.status).to_contain_text("agent")

    propose(call("propose_delete", {"path": "old.py"}), text("Gone."))
    expect(code.page.locator(".tab.active")).to_contain_text("old.py (proposed, deleted)")
    propose(call("propose_edit", {"path": "old.py", "old": "", "new": "UNUSED = 1\n"}), text("Ok."))
    resolved()

    propose(*four_files())
    expect(button("Some files")).to_be_visible()
    expect(code.page.locator(".tab.active")).to_contain_text("limits.py (proposed)")
    rows = code.chat.locator(".files").last.locator("li").all_text_contents()
    assert sorted(rows) == FOUR_FILES
    button("shop/cost.py").click()
    expect(code.page.locator(".tab.active")).to_contain_text("cost.py (proposed, renamed)")
    button("Accept").click()
    resolved()
    assert not (root / "price.py").exists()
    saved = {"shop/cost.py": f"{FIRST_HUNK}# unsaved", "new/a.py": "a = 1\n"}
    assert on_disk(root).items() > saved.items()
    assert not (root / "old.py").exists()

    code.open("a.css")
    code.page.locator(".squiggly-error").first.wait_for(state="attached")
    propose(
        call("propose_edit", {"path": "a.css", "old": "  color: red;", "new": "\n  color: ;"}),
        call("propose_delete", {"path": "limits.py"}),
        call("propose_rename", {"path": "new/a.py", "to": "b.py"}),
        text("Done."),
    )
    code.notified("no parser for a.css")  # comes once every tab is open
    button("Some files").click()
    code.tick("a.css", "b.py")
    resolved()
    assert {"limits.py", "b.py"} <= on_disk(root).keys()
    code.notified("1 new error")
    thread = tap.last_turn()["thread"]
    code.run("Deskmate: New Thread")
    fake.script.append(text("On it."))
    button("Fix 1 new error").click()
    expect(code.chat.locator(".answer").last).to_contain_text("On it.")
    expect(button("Fix 1 new error")).to_be_hidden()
    assert tap.last_turn() == {
        "text": "Fix these errors:\na.css:3: property value expected",
        "thread": thread,
        "workspace": root.as_uri(),
    }


def test_the_real_model(with_small_model, code, folders):
    code.run("Deskmate: Open Chat")
    assert not folders.engines.exists()
    code.ask("What is the value of MOST_ITEMS?")
    expect(code.chat.get_by_role("button", name="limits.py:2")).to_be_visible()
    expect(code.chat.locator(".answer")).to_contain_text("8123")
    expect(code.status).to_contain_text("tokens/s")


def test_the_download_question(code, folders):
    code.run("Deskmate: Open Chat")
    code.ask("What is the value of MOST_ITEMS?")
    expect(code.dialog).to_contain_text("from huggingface.co?")
    code.dialog.get_by_role("button", name="No").click()
    expect(code.chat.locator(".error")).to_contain_text("the download was not confirmed")
    assert not list(folders.models.rglob("*.gguf"))


def test_a_thread_comes_back_whole_with_both_its_proposals(fake, tap, code, root):
    def button(name):
        return code.chat.get_by_role("button", name=name, exact=True)

    def propose(name, reply):
        fake.script.append(text(reply))
        code.open(name)
        code.keys.press("Control+A")
        code.ask("/edit change it")
        expect(code.page.locator(".tab.active")).to_contain_text(f"{name} (proposed)")

    code.run("Deskmate: Open Chat")
    fake.script.append(text("So far", hang=True))
    code.ask("Hello")
    expect(code.chat.locator(".answer")).to_have_text("So far")
    button("Stop").click()
    propose("price.py", TWO_HUNKS)
    propose("limits.py", "MOST_ITEMS = 9")
    expect(button("Accept")).to_have_count(2)
    expect(code.chat.locator("#context")).to_have_text("limits.py")
    button("Accept").first.dblclick()
    expect(code.chat.locator(".verdict")).to_contain_text("Changed price.py")
    assert len(tap.sent("deskmate/resolveProposal")) == 1

    code.run("File: Save All Files")
    code.page.reload()
    expect(code.status).to_contain_text("code is sent to 127.0.0.1")
    code.run("Deskmate: Open Chat")
    expect(code.chat.locator(".error")).to_have_text("Stopped.")
    expect(code.chat.locator(".verdict")).to_have_text("Accepted.")
    expect(code.chat.locator(".diff").first).to_contain_text("+    unit = 4")
    button("Accept").click()
    expect(code.chat.locator(".verdict").last).to_contain_text("Changed limits.py")
    eventually(
        lambda: code.run("File: Save All Files") or (root / "limits.py").read_text(),
        "MOST_ITEMS = 9",
    )

    propose("old.py", "UNUSED = 2")
    code.run("Deskmate: Delete Thread")
    code.dialog.get_by_role("button", name="Delete").click()
    expect(code.page.locator(".tab", has_text="(proposed)")).to_have_count(0)


def test_retrying_leaving_continuing_and_citing(fake, tap, code, root):
    code.run("Deskmate: Open Chat")
    fake.script.append(status(400, "not now"))
    code.open("price.py")
    for key in ("Control+Home", "ArrowDown", "Shift+End"):
        code.keys.press(key)
    code.ask("/edit change it")
    expect(code.chat.locator(".error")).to_contain_text("not now")
    code.open("price.py")
    code.keys.press("Control+Home")
    code.keys.press("Enter")
    fake.script.append(text("unit = 4", hang=True))
    code.chat.get_by_role("button", name="Retry").click()
    eventually(lambda: [len(fake.requests)], 2)
    assert "```python\nunit = 3\n```" in fake.prompt
    code.run("Deskmate: New Thread")
    eventually(lambda: [fake.hung_up.is_set()], True)

    fake.hung_up.clear()
    fake.script.append(text("Use `f[0](x)`:\n```py\ng[1](y)\n```\nAnd", hang=True))
    code.open("price.py")
    code.run("Deskmate: Explain")
    expect(code.page.locator(".comment-body")).to_contain_text("And")
    assert "\u200b" not in (shown := code.page.locator(".comment-body").text_content())
    assert ("f[0](x)" in shown, "g[1](y)" in shown) == (True, True)
    code.page.get_by_role("button", name="Continue in Chat").click()
    expect(code.chat.locator(".answer")).to_contain_text("And")
    assert not fake.hung_up.is_set()
    code.chat.get_by_role("button", name="Stop").click()

    code.run("Deskmate: New Thread")
    fake.script.append(text("It is 8123."))
    code.ask(f"What is in @limits.py? {'Tell me. ' * 9}")
    citation = code.chat.get_by_role("button", name="limits.py:1-2")
    expect(citation).to_be_visible()
    renaming = {"kind": "rename", "oldUri": (root / "limits.py").as_uri()}
    tap.apply("move", {"documentChanges": [renaming | {"newUri": (root / "most.py").as_uri()}]})
    citation.click()
    expect(code.page.locator(".tab.active")).to_have_text("most.py")
    expect(code.page.locator(".view-overlays [class*=TextEditorDecorationType]")).to_have_count(2)
    code.run("Deskmate: Pick Thread")
    rows = code.page.locator(".quick-input-list .monaco-list-row")
    expect(rows.first).to_contain_text("…")
    expect(rows.filter(has_text="/explain")).to_have_count(0)
