import json
import signal
import subprocess
import sys

import pytest

from deskmate import gpu_backend
from deskmate.cli import doctor
from deskmate.errors import DeskmateError
from deskmate.model_store.machine import Machine
from tests.support.fake_server import status, text

pytestmark = pytest.mark.slow
DESKMATE = [sys.executable, "-m", "deskmate"]


@pytest.fixture
def run(root, write):
    write({"src/port.py": "LISTEN_PORT = 8123\n", ".git/HEAD": ""})
    return lambda *arguments, given="": subprocess.run(
        [*DESKMATE, *arguments], cwd=root / "src", input=given, capture_output=True, text=True
    )


def test_piped_output_is_the_plain_answer_and_its_sources(run, fake):
    fake.script.append(text("It is **8123**.\x1b[2J"))
    done = run("ask", "What is LISTEN_PORT?")
    assert (done.returncode, done.stdout) == (
        0,
        "It is **8123**.[2J\n\nSources:\n  src/port.py:1\n",
    )
    assert "→ search" in done.stderr
    assert f"Code is sent to {fake.url}" in done.stderr


def test_a_thread_goes_on_across_commands(run, fake):
    fake.script += [text("One."), text("Two."), text("Three.")]
    turn = json.loads(run("ask", "-", "--json", given="First?").stdout)
    assert {"thread", "answer", "ending", "citations", "steps", "usage"} <= turn.keys()
    assert (
        run("chat", "--thread", turn["thread"], given="Next?\n\nLast?\n").stdout == "Two.\nThree.\n"
    )
    assert "First?\nOne.\nNext?" in fake.prompt
    assert json.loads(run("threads", "--json").stdout)["threads"][0]["turns"] == 3
    assert "## You\n\nLast?\n\n## Deskmate\n\nThree." in run("threads", turn["thread"]).stdout


def test_search_needs_no_model(run):
    assert run("search", "listen", "port").stdout == "src/port.py:1-1\n"
    assert json.loads(run("search", "port", "--json").stdout)["hits"][0]["endLine"] == 1
    assert run("search", "zork").returncode == 1


def test_a_failure_is_one_line_and_an_exit_code(run, fake):
    fake.script.append(status(401))
    for arguments, code in [(["ask", "Hi"], 1), (["ask", "Hi", "-w", "gone"], 2), (["ask", ""], 2)]:
        done = run(*arguments)
        assert done.returncode == code
        assert done.stderr.splitlines()[-1].startswith("deskmate: ")
        assert "Traceback" not in done.stderr


def test_ctrl_c_cancels_and_keeps_what_was_said(run, fake, root):
    fake.script.append(text("So far", hang=True))
    command = [*DESKMATE, "ask", "Hi", "--thread", "t"]
    with subprocess.Popen(
        command,
        cwd=root,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.read(6) == b"So far"
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert "So far" in run("threads", "t").stdout


def test_doctor_measures_the_real_model(run, with_small_model):
    done = run("doctor")
    assert done.returncode == 0
    assert all(part in done.stdout for part in ("SmolLM2-135M", "Device", "tokens/s"))


def test_doctor_gives_the_command_for_an_unused_gpu(monkeypatch, capsys):
    monkeypatch.setattr(gpu_backend, "detect", lambda: "cuda")
    monkeypatch.setattr(Machine, "probe", lambda: Machine(16, 8))
    with pytest.raises(DeskmateError, match="deskmate model pull"):
        doctor.doctor()
    assert 'install.py" --backend cuda' in capsys.readouterr().out


def test_edit_prints_a_diff_and_writes_nothing(run, fake, root):
    fake.script += [text("LISTEN_PORT = 9000"), *[text("LISTEN_PORT = 8123")] * 3]
    done = run("edit", "port.py:1-1", "use 9000")
    assert done.stdout.startswith("diff --git a/src/port.py b/src/port.py\n")
    assert done.stdout.endswith("-LISTEN_PORT = 8123\n+LISTEN_PORT = 9000\n")
    assert (root / "src/port.py").read_text() == "LISTEN_PORT = 8123\n"
    unchanged = run("edit", "port.py", "nothing")
    assert (unchanged.returncode, unchanged.stdout) == (1, "")


@pytest.mark.parametrize("options", [[], ["--workspace", "."]])
def test_a_patch_applies_where_the_command_ran(git, run, fake, root, options):
    (root / ".git/HEAD").write_text("ref: refs/heads/main\n")
    fake.script.append(text("LISTEN_PORT = 9"))
    patch = run("edit", "port.py:1-1", "use 9", *options).stdout
    subprocess.run(["git", "apply"], cwd=root / "src", input=patch, text=True, check=True)
    assert (root / "src/port.py").read_text() == "LISTEN_PORT = 9\n"


def test_a_files_name_cannot_drive_the_terminal(run, fake, write):
    write({"src/a\x1b[2J.py": "LIMIT = 77\n"})
    fake.script.append(text("It is 77."))
    outputs = [run("ask", 'What is in @"a\x1b[2J.py"?'), run("edit", "b\x1b[2J.py", "fix")]
    shown = [each.stdout + each.stderr for each in outputs]
    assert [("[2J.py" in each, "\x1b" in each) for each in shown] == [(True, False)] * 2
