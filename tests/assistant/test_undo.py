"""From the model's calls to the disk, and back."""

import time

import pytest

from deskmate.assistant.threads.history import History
from deskmate.errors import DeskmateError, UsageError
from tests.support.gates import SavingEditor, bytes_and_modes
from tests.support.turns import calls, says

LONG = "".join(f"line {n}\n" for n in range(20))


def edit(path, old, new, **more):
    return calls("propose_edit", path=path, old=old, new=new, **more)


def rename(path, to):
    return calls("propose_rename", path=path, to=to)


def delete(path):
    return calls("propose_delete", path=path)


FOUR = [edit("a.txt", "line 3", "three"), edit("new/n.txt", "", "new\n")]
FOUR += [rename("b.txt", "moved.txt"), delete("untracked.sh")]


class Desk:
    def __init__(self, agent):
        self.agent = agent
        self.restart()

    def restart(self):
        self.agent.restart()
        self.editor = SavingEditor(self.agent.folders, self.agent.root, self.agent.assistant)
        self.gate = self.editor.gate

    async def propose(self, *steps):
        unsaved = self.editor.documents.unsaved()
        said = f"Change it, at {time.monotonic()}"
        turn = await self.agent.ask(said, *steps, says("Done."), thread="t", unsaved=unsaved)
        return turn.proposal

    async def accept(self, *steps):
        proposal = await self.propose(*steps)
        assert await self.editor.outcome(proposal) == "applied"
        return proposal

    def turns(self):
        return History(self.agent.folders, self.agent.root).read("t")


@pytest.fixture
def desk(agent, commit, write, root):
    commit({"a.txt": LONG, "b.txt": "b\n", "c.txt": "c\n"})
    write({"untracked.sh": b"\xef\xbb\xbfecho\r\nno end"})
    (root / "untracked.sh").chmod(0o750)
    return Desk(agent)


async def test_the_disk_holds_all_of_a_change_and_none_after_an_undo_and_a_restart(desk, root):
    before = bytes_and_modes(root)
    proposal = await desk.accept(*FOUR)
    assert "Git has no copy of untracked.sh" in " ".join(proposal.warnings)
    after = bytes_and_modes(root)
    assert {name: data for name, (data, _) in after.items()} == {
        "a.txt": LONG.replace("line 3", "three").encode(),
        "c.txt": b"c\n",
        "moved.txt": b"b\n",
        "new/n.txt": b"new\n",
    }
    desk.restart()
    assert desk.turns()[-1].proposal.can_undo
    assert (await desk.gate.undo(proposal.id)).outcome == "applied"
    assert bytes_and_modes(root) == before
    assert (await desk.gate.undo(proposal.id)).outcome == "failed"
    assert await desk.editor.outcome(proposal) == "applied"
    assert bytes_and_modes(root) == after


async def test_a_thread_is_walked_back_accept_by_accept_and_the_model_is_told(desk, agent, root):
    before = bytes_and_modes(root)
    first = await desk.accept(*FOUR)
    second = await desk.accept(rename("moved.txt", "again.txt"), edit("new/n.txt", "new", "newer"))
    undone = [(await agent.ask("/undo", thread="t")).undoes for _ in range(2)]
    assert (undone, bytes_and_modes(root)) == ([second.id, first.id], before)
    with pytest.raises(UsageError, match="no accepted change"):
        await agent.ask("/undo", thread="t")
    turn = await agent.ask("Where are we?", says("At the start."), thread="t")
    assert ("then undone" in agent.prompt, turn.proposal) == (True, None)


async def test_typing_elsewhere_stays_and_typing_in_the_same_lines_stops_an_undo(desk, root):
    proposal = await desk.accept(*FOUR)
    accepted, disk = desk.editor.text("a.txt"), bytes_and_modes(root)
    desk.editor.type("a.txt", accepted.replace("three", "three!"))
    verdict = await desk.gate.undo(proposal.id)
    assert "a.txt has changed there since, near line 4" in verdict.message
    assert bytes_and_modes(root) == disk
    desk.editor.type("a.txt", f"{accepted}typed\n")
    await desk.editor.save_all()
    assert (await desk.gate.undo(proposal.id)).outcome == "applied"
    assert (root / "a.txt").read_text() == f"{LONG}typed\n"


async def test_a_new_file_that_was_worked_on_is_not_deleted(desk, root):
    proposal = await desk.accept(*FOUR)
    desk.editor.type("new/n.txt", "new\nmine\n")
    await desk.editor.save_all()
    assert (await desk.gate.undo(proposal.id)).outcome == "stale"
    assert (root / "new/n.txt").read_text() == "new\nmine\n"


async def test_the_user_hears_first_that_their_unsaved_text_will_be_saved(desk, root):
    proposal = await desk.propose(*FOUR)
    desk.editor.type("a.txt", f"{LONG}typed\n")
    verdict = await desk.gate.resolve(proposal.id, True)
    assert ("unsaved text in a.txt" in verdict.message, (root / "b.txt").exists()) == (True, True)
    assert await desk.editor.outcome(proposal) == "applied"
    assert (root / "a.txt").read_text().endswith("typed\n")


async def test_a_renamed_file_is_the_same_file_whatever_takes_its_name(desk, root):
    before = bytes_and_modes(root)
    swap = [rename("b.txt", "t.txt"), rename("c.txt", "b.txt"), rename("t.txt", "c.txt")]
    await desk.accept(rename("untracked.sh", "old.sh"), edit("untracked.sh", "", "new\n"), *swap)
    after = bytes_and_modes(root)
    assert [after[name] for name in ("old.sh", "b.txt", "c.txt")] == [
        before[name] for name in ("untracked.sh", "c.txt", "b.txt")
    ]
    assert after["untracked.sh"][0] == b"new\n"


async def test_a_part_that_would_lose_a_file_is_refused(desk, root):
    before = bytes_and_modes(root)
    proposal = await desk.propose(rename("b.txt", "b_old.txt"), rename("c.txt", "b.txt"))
    verdict = await desk.gate.resolve(proposal.id, True, [1])
    assert ("would be lost" in verdict.message, bytes_and_modes(root)) == (True, before)


@pytest.mark.parametrize("away", [("rm", "b.txt"), ("mv", "b.txt", "moved.txt")])
async def test_a_proposal_waits_while_its_file_is_away(desk, agent, git, away):
    proposal = await desk.propose(rename("b.txt", "moved.txt"))
    git(*away)
    await agent.ask("What is here?", says("Files."), thread="t")
    assert desk.turns()[0].proposal.outcome == "pending"
    git("reset", "--hard")
    assert await desk.editor.outcome(proposal) == "applied"


async def test_a_rename_that_the_editor_has_undone_can_be_asked_for_again(desk, root):
    first = await desk.accept(rename("b.txt", "moved.txt"))
    (root / "moved.txt").rename(root / "b.txt")  # VS Code keeps the document of the new name open
    assert (await desk.propose(rename("b.txt", "moved.txt"))).diff == first.diff


@pytest.mark.parametrize("encoding", ["cp1252", "shift_jis", "utf-16"])
async def test_an_edit_keeps_a_files_other_bytes(desk, root, write, encoding):
    remark = (
        "これは商品の値段です。税金は含まれません"
        if encoding == "shift_jis"
        else "déjà réglé à l'été"
    )
    write({"e.txt": f"{remark}\r\nprice 3\r\n".encode(encoding)})
    before = bytes_and_modes(root)
    proposal = await desk.accept(edit("e.txt", "price 3", "price 4"))
    assert (root / "e.txt").read_bytes() == f"{remark}\r\nprice 4\r\n".encode(encoding)
    assert (await desk.gate.undo(proposal.id)).outcome == "applied"
    assert bytes_and_modes(root) == before


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        (".vscode/tasks.json", "runs code unasked"),
        (".husky/pre-commit", "runs code unasked"),
        ("sub/.deskmateignore", "changes what is hidden"),
    ],
)
async def test_a_file_that_runs_or_hides_gets_a_warning(desk, name, warning):
    assert warning in " ".join((await desk.propose(edit(name, "", "{}\n"))).warnings)


async def test_deleting_a_thread_removes_what_was_kept_for_an_undo(desk, folders, root):
    proposal = await desk.accept(delete("untracked.sh"))
    History(folders, root).delete("t")
    assert (await desk.gate.undo(proposal.id)).outcome == "failed"
    assert not any(b"no end" in data for data, _ in bytes_and_modes(folders.memory).values())


async def test_a_failed_turn_stays_in_its_thread(desk, agent):
    steps = [calls("read_file", path="b.txt"), calls("read_file", path="*")]
    with pytest.raises(DeskmateError):
        await agent.ask("What is b?", *steps, DeskmateError("The server is gone."), thread="t")
    [turn] = desk.turns()
    assert (turn.question, turn.error) == ("What is b?", "This turn failed. The server is gone.")
    assert [step.tool for step in turn.steps][-2:] == ["read_file", "read_file"]


async def test_what_the_editor_has_undone_does_not_hold_up_the_walk_back(desk):
    proposal = await desk.accept(edit("a.txt", "line 3", "three"))
    desk.editor.type("a.txt", LONG)
    assert (await desk.gate.undo(proposal.id)).outcome == "applied"


async def test_forgetting_keeps_a_deleted_files_only_copy(desk, agent, root, write):
    write({"notes.txt": "hunter2zz, and a day's work"})
    await agent.ask("/remember the password is hunter2zz")
    proposal = await desk.accept(delete("notes.txt"))
    await agent.ask("/forget all")
    await desk.gate.undo(proposal.id)
    assert (root / "notes.txt").read_text() == "hunter2zz, and a day's work"


async def test_a_change_of_all_files_leaves_the_workspace_its_threads(agent, write, root):
    write({"a.txt": "a\n", "b.txt": "b\n"})
    desk = Desk(agent)
    proposal = await desk.accept(delete("a.txt"), delete("b.txt"), edit("c.txt", "", "c\n"))
    desk.restart()
    assert (await desk.gate.undo(proposal.id)).outcome == "applied"
    assert len(desk.turns()) == 1
