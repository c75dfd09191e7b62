import contextlib
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskmate.assistant.threads.history import History
from deskmate_memory.errors import StoreError
from deskmate_memory.facts import Fact, Facts
from deskmate_memory.history import Strategy, fit_history
from deskmate_memory.recall import Recall
from deskmate_memory.records import (
    Cut,
    StoredProposal,
    StoredRewrite,
    StoredSpan,
    StoredStep,
    StoredTurn,
    Summary,
)
from deskmate_memory.threads import Edition, Recent, Threads
from deskmate_memory.traces import Traces

SAMPLE = StoredTurn(
    question="Which port? 😀",
    prompt="a.py:1-1\nPORT = 1\nWhich port? 😀",
    answer="Port 1.",
    steps=(StoredStep(tool="grep", arguments={"pattern": "PORT"}, thought="hm", observation="1"),),
    spans=(StoredSpan(path="a.py", line=1, end_line=1, text="PORT = 1"),),
    citations=(("a.py", 1, 1),),
)
PROPOSING = StoredTurn(
    question="/edit use 2",
    prompt="x = 1\nuse 2",
    answer="Proposed a change.",
    versions={"a.py": "1f"},
    notices=("Cut.",),
    tokens={"Question": 3},
    recalled_from=(7,),
    proposal=StoredProposal(
        id="p",
        diff="-x = 1\n+x = 2\n",
        outcome="applied",
        rewrites=(
            StoredRewrite(name="a.py", instruction="use 2", line=1, old=("x = 1",), new=("x = 2",)),
        ),
    ),
)
SUMMARY = Summary(text="The port is 1.", end=1)


@pytest.fixture
def threads(folders, root):
    return Threads(folders.memory, root)


def size(messages):
    return sum(len(message.text) + 1 for message in messages)


def test_a_workspace_has_its_own_threads_by_any_spelling(threads, folders, root, tmp_path):
    threads.append("t", SAMPLE)
    (tmp_path / "link").symlink_to(root)
    assert Threads(folders.memory, tmp_path / "link").turns("t") == {0: SAMPLE}
    assert Threads(folders.memory, tmp_path).summaries() == []
    assert stat.S_IMODE(threads.file.stat().st_mode) == 0o600


def test_format_1_opens(threads):
    threads.file.parent.mkdir()
    shutil.copy(Path(__file__).with_name("format-1.sqlite"), threads.file)
    cut = Cut(kept_from=1, whole_from=1, summary=SUMMARY)
    assert threads.turns("sample") == {0: SAMPLE, 1: PROPOSING}
    assert threads.recent("sample") == Recent({1: PROPOSING}, cut, SUMMARY, Edition(1, 0))
    assert Facts(threads.file).all() == [Fact(1, "the café opens at 7")]
    assert Traces(threads.file).latest("sample") == "Route: a question."
    assert Recall(threads.file).find("which port", "sample")[0].turn == SAMPLE


def test_format_1_is_migrated(threads, folders, root):
    threads.file.parent.mkdir()
    shutil.copy(Path(__file__).with_name("format-1.sqlite"), threads.file)
    waiting = PROPOSING.proposal.model_copy(update={"id": "q", "outcome": None})
    added = [
        StoredTurn(question="why " * 30, prompt="", answer="So far", ending="cancelled"),
        StoredTurn(question="/commit", prompt="+HUSH = 1", answer="Add a"),
        PROPOSING.model_copy(update={"proposal": waiting}),
    ]
    new_fields = {"proposal": {"checks", "warnings", "is_restorable"}}
    with contextlib.closing(sqlite3.connect(threads.file)) as old, old:
        assert old.execute("PRAGMA user_version").fetchone() == (1,)
        old.execute("INSERT INTO threads VALUES (9, 'b', ?, 3, 0, '{}', '{}', 0)", ["why " * 20])
        rows = [(n, turn.model_dump_json(exclude=new_fields)) for n, turn in enumerate(added)]
        old.executemany("INSERT INTO turns VALUES (NULL, 9, ?, 0, ?, NULL)", rows)
        old.execute("INSERT INTO facts VALUES (7, 'the café opens at 6', 0, 1)")
    history = History(folders, root)
    accepted, (stopped, _, expired) = history.read("sample")[1].proposal, history.read("b")
    assert (accepted.outcome, accepted.diff) == ("applied", "-x = 1\n+x = 2\n")
    assert (stopped.error, expired.proposal.outcome) == ("Stopped.", "expired")
    assert threads.turns("b")[1].versions == {".": "stale"}
    assert threads.summaries()[-1].title == f"{'why ' * 20}…"
    threads.record_outcome("q", "declined")
    assert history.read("b")[2].proposal.outcome == "declined"
    history.forget("all")
    assert b"opens at 6" not in threads.file.read_bytes()


def test_a_full_disk_is_named(threads, monkeypatch):
    threads.append("t", SAMPLE)
    connect = sqlite3.connect

    def cramped(*arguments, **options):
        (database := connect(*arguments, **options)).execute("PRAGMA max_page_count = 1")
        return database

    monkeypatch.setattr(sqlite3, "connect", cramped)
    with pytest.raises(StoreError, match="free some space"):
        threads.append("t", SAMPLE.model_copy(update={"answer": "a" * 100_000}))


def test_writers_at_once_lose_nothing(threads):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: threads.append("t", SAMPLE), range(24)))
    assert list(threads.turns("t")) == list(range(24))


def test_a_newer_database_is_refused_untouched(threads):
    threads.append("t", SAMPLE)
    database = sqlite3.connect(threads.file)
    database.execute("PRAGMA user_version = 999")
    database.close()
    before = threads.file.read_bytes()
    with pytest.raises(StoreError, match="newer"):
        threads.append("t", SAMPLE)
    assert threads.file.read_bytes() == before


def test_a_damaged_database_is_set_aside(threads):
    threads.append("t", SAMPLE)
    threads.file.write_bytes(b"junk" * 999)
    with pytest.raises(StoreError, match="set aside"):
        threads.summaries()
    assert next(threads.file.parent.glob("damaged-*")).read_bytes() == b"junk" * 999
    assert threads.summaries() == []


@given(st.lists(st.tuples(*[st.integers(1, 60)] * 3), max_size=12), st.integers(0, 400))
def test_history_fits_and_holds_whole_turns(sizes, budget):
    turns = {
        number: StoredTurn(
            question="q" * q,
            prompt="p" * (q + o),
            answer="a" * a,
            steps=(StoredStep(tool="t", arguments={}, observation="o" * o),) * (o % 3),
        )
        for number, (q, o, a) in enumerate(sizes)
    }
    history = fit_history(Recent(turns, Cut()), Strategy(), budget, size, str)
    shape = "".join(message.type[0] for message in history.messages).replace("at", "")
    assert size(history.messages) <= budget
    assert shape == "ha" * (len(turns) - history.cut.kept_from)


def test_a_long_thread_is_trimmed_rarely(threads):
    before, rewrites = [], 0
    for _ in range(40):
        history = fit_history(threads.recent("t"), Strategy(), 600, size, str)
        rewrites += history.messages[: len(before)] != before
        before = history.messages
        threads.append("t", SAMPLE, history.cut)
    assert 0 < rewrites <= 8
