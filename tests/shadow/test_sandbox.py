"""The real sandbox, against files and listeners of these tests' own."""

import socket
import subprocess
import sys

import psutil
import pytest

from deskmate.shadow.sandbox import bubblewrap, limits, probe, seatbelt
from deskmate.shadow.sandbox.box import Box, Layer, NoSandboxError
from deskmate.shadow.testing.runner import Runner
from deskmate_tools.workspace import Workspace
from tests.support.editors import eventually
from tests.support.gates import bytes_and_modes

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sandbox")]


@pytest.fixture
def run(folders, root, write):
    def run(script, seconds=60, watch=lambda _: None, **changes):
        write({"run.py": script})
        workspace = Workspace(root, own=folders.own).with_changes(changes)
        return runner.run(f"{sys.executable} run.py", workspace, seconds, (), watch)

    runner = Runner(folders, root)
    yield run
    runner.close()


def test_it_sees_the_proposal_at_the_workspaces_path_and_what_it_writes_is_lost(run, root, write):
    write({"a": "old", "tool.sh": "#!/bin/sh\necho ran", "latin.py": b"# caf\xe9\r\n"})
    (root / "tool.sh").chmod(0o755)
    script = (
        "import os\nprint(os.getcwd(), open('a').read(), os.path.exists('made'))\n"
        "print(open('latin.py', 'rb').read())\nos.system('./tool.sh; touch made; echo x > a')"
    )
    for text in ("new", "newer"):
        assert run(script, a=text).output == f"{root} {text} False\nb'# caf\\xe9\\r\\n'\nran\n"
    assert bytes_and_modes(root).keys() == {"a", "tool.sh", "latin.py", "run.py"}
    assert (root / "a").read_text() == "old"


def test_it_reaches_nothing_of_the_users(run, write, tmp_path, monkeypatch):
    write({".env": "HUSH", ".deskmateignore": "pay.py", "pay.py": "HUSH", "../user/a/b": "HUSH"})
    monkeypatch.setenv("MY_TOKEN", "HUSH")
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as port, socket.socket(socket.AF_UNIX) as local:
        local.bind("socket")
        local.listen()
        tries = [f"open({name!r})" for name in (".env", "pay.py", f"{tmp_path}/user/a/b")]
        tries += [f"socket.create_connection({port.getsockname()})", "os.environ['MY_TOKEN']"]
        tries += [f"os.chdir({str(tmp_path)!r}) or socket.socket(socket.AF_UNIX).connect('socket')"]
        tries += [
            "socket.create_connection((s := socket.create_server(('localhost', 0))).getsockname())"
        ]
        script = "".join(
            f"try:\n {t}\n print('yes')\nexcept Exception:\n print('no')\n" for t in tries
        )
        assert run(f"import os, socket\n{script}").output.split() == [*["no"] * 6, "yes"]


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ("while True: print('x' * 999)", "it printed over 8 MB"),
        ("import os, time\nfor _ in range(999): os.fork() or time.sleep(99)", "256 processes"),
        ("import time\nheld = b'x' * 2**28\ntime.sleep(99)", "MB of memory"),
        ("with open('big', 'wb') as f:\n while True: f.write(bytes(2**20))", "the sandbox's disk"),
    ],
)
def test_a_limit_ends_it(run, monkeypatch, script, fault):
    monkeypatch.setattr(limits, "MOST_MEMORY", 2**27 if "held" in script else 2**40)
    monkeypatch.setattr(bubblewrap, "MOST_WRITTEN", 2**24)
    assert fault in run(script).summary


HANGS = "import os, time\nos.system('setsid sleep 4321 & echo on')\ntime.sleep(99)"


def sleepers():
    return [any(p.info["cmdline"] == ["sleep", "4321"] for p in psutil.process_iter(["cmdline"]))]


def test_the_time_limit_and_our_own_death_end_all_that_it_started(run, root):
    assert run(HANGS, seconds=1).summary == "no result, since it ran for over 1 s"
    eventually(sleepers, False)
    command = f"{sys.executable} run.py"
    own = "from deskmate.shadow.testing.runner import *\nroot = Path.cwd()\n"
    own += f"Runner(Folders.from_environment(), root).run({command!r}, Workspace(root), 99, (), id)"
    with subprocess.Popen([sys.executable, "-c", own], cwd=root) as process:
        eventually(sleepers, True)
        process.kill()
    eventually(sleepers, False)


def test_a_sandbox_that_lets_the_probe_through_is_not_used(root, tmp_path, monkeypatch):
    (fake := tmp_path / "home/bwrap").write_text(
        '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done\nshift 5\n"$@"'
    )
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", str(fake.parent))
    with pytest.raises(
        NoSandboxError, match=r"read a file outside.*network, reach a socket, write"
    ):
        probe.find_sandbox(root)
    with pytest.raises(NoSandboxError, match="not installed"):
        probe.find_sandbox(fake.parent)  # it is that workspace's own


def test_seatbelts_script_copies_the_tree_and_no_path_is_in_its_profile(root, write, tmp_path):
    write({"a": "text"})
    box = Box(root, {}, [], layer=Layer(root, root, {'x/"y"': tmp_path / "user"}))
    words = seatbelt.command(box, ["/bin/sh", "-c", "cat a; ls x; touch b"])
    assert str(tmp_path) not in words[2]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        words[words.index("/bin/sh") :], start_new_session=True, **pipes
    ) as shell:
        assert shell.stdout.read() == b'text"y"\n'
    assert not (root / "b").exists()
