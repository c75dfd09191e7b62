"""install.py for real, in a copy of the sources, against an index that holds our own build."""

import os
import subprocess
import sys
import zipfile
from importlib import metadata

import pytest

from tests.support.fake_server import text
from tests.support.sources import UV_CACHE, copy_sources

pytestmark = pytest.mark.slow


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_CACHE_DIR", UV_CACHE)
    monkeypatch.setenv("PATH", f"{tmp_path}/user/.local/bin{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CXX", "/no/compiler")
    return copy_sources(tmp_path / "my clone")


@pytest.fixture
def index(tmp_path):
    built = metadata.distribution("llama-cpp-python")
    tag = built.read_text("WHEEL").split("Tag: ")[1].split()[0]
    wheel = tmp_path / f"index/cpu/llama-cpp-python/llama_cpp_python-{built.version}-{tag}.whl"
    wheel.parent.mkdir(parents=True)
    with zipfile.ZipFile(wheel, "w") as archive:
        for file in built.files:
            if file.parts[0].startswith("llama_cpp") and file.name != "direct_url.json":
                archive.write(file.locate(), str(file))
    wheel.with_name("index.html").write_text(f'<a href="{wheel.name}">{wheel.name}</a>')
    return (tmp_path / "index").as_uri()


def test_for_an_endpoint_alone_and_then_with_a_wheel(
    copy, index, fake, root, write, small_model, embedding_model, monkeypatch
):
    def run(*command, status=0):
        done = subprocess.run(command, cwd=root, input="", capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    write({"port.py": "LISTEN_PORT = 8123\n"})
    monkeypatch.setenv("DESKMATE_EMBEDDING_MODEL", str(embedding_model))
    install = [sys.executable, copy / "install.py", "--wheels", index]
    fake.script += [text("It is 8123."), text("Hello.")]
    assert "port.py:1" in run(*install, "--backend", "none", "ask", "What is LISTEN_PORT?")
    assert "no llama.cpp" in run("deskmate", "doctor")

    monkeypatch.delenv("DESKMATE_ENDPOINT")
    assert "--backend auto" in run("deskmate", "ask", "What is LISTEN_PORT?", status=1)
    assert "prebuilt llama.cpp (cpu)" in run(*install, "--backend", "cpu")
    monkeypatch.setenv("DESKMATE_MODEL", str(small_model))
    assert "tokens/s" in run("deskmate", "doctor")
