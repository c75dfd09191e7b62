#!/usr/bin/env python3
"""Installs Deskmate into .venv beside this file, and puts `deskmate` on PATH.

Any further arguments are run as a deskmate command: python3 install.py ask "What is this project?"
"""

import argparse
import os
import runpy
import shutil
import subprocess
import sys
import time
import zlib
from pathlib import Path

ROOT = Path(__file__).resolve().parent
BIN = "Scripts" if os.name == "nt" else "bin"
VENV = ROOT / ".venv"
INCLUDED = ROOT / "scripts/llama-build.cmake"
UV_VERSION = "0.13.15"
GPU = runpy.run_path(str(ROOT / "server/deskmate/gpu_backend.py"))
CPU_MINUTES = 6  # of one core, measured for the CPU build


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(*command: object, env: "dict[str, str] | None" = None) -> None:
    words = [str(word) for word in command]
    if subprocess.run(words, cwd=ROOT, env=env, stdout=sys.stderr).returncode:
        sys.exit(f"This failed, for the reason above: {' '.join(words)}")


def find_uv() -> str:
    """A private copy, so that the lock file is read by the version that wrote it."""
    tools = ROOT / ".tools"
    if not shutil.which("uv", path=tools / BIN):
        run(sys.executable, "-m", "venv", "--clear", tools)
        run(tools / BIN / "python", "-m", "pip", "install", "--quiet", f"uv=={UV_VERSION}")
    return str(tools / BIN / "uv")


def choose_backend() -> str:
    backend: str = GPU["detect"]()
    if backend in GPU["TOOLKITS"] and not GPU["find_compiler"](backend):
        say(
            f"There is a GPU, but building for it needs {GPU['TOOLKITS'][backend][1]}. Building "
            f"for the CPU; once you have that, run: python3 install.py --backend {backend}"
        )
        return "cpu"
    return backend


def sync(backend: "str | None" = None, *, dev: bool = False, mcp: bool = False) -> None:
    """Makes .venv match the lock file. Without a back end, the last one is kept."""
    if sys.version_info < (3, 11):  # noqa: UP036  (this runs before any version is checked)
        sys.exit("Deskmate needs Python 3.11 or later.")
    record = VENV / "backend"
    built = record.read_text() if record.exists() else None
    backend = backend or built or choose_backend()
    command = [find_uv(), "sync", "--locked", "--inexact", "--python", sys.executable]
    # uv keeps one built wheel for each value of this, so a change of either is a new build.
    recipe = f"{backend}-{zlib.crc32(INCLUDED.read_bytes()):x}"
    command += [
        "--config-settings-package",
        f"llama-cpp-python:cmake.define.DESKMATE_BACKEND={recipe}",
    ]
    command += ["--no-dev"] * (not dev) + ["--extra", "mcp"] * (dev or mcp)
    cores = os.cpu_count() or 1
    if backend != built:
        command += ["--reinstall-package", "llama-cpp-python"] if built else []
        longer = " GPU kernels can add half an hour to that." if backend == "cuda" else ""
        say(
            f"Compiling llama.cpp for {backend}, unless it is cached: about "
            f"{max(round(CPU_MINUTES / cores), 1)} min on {cores} cores.{longer}"
        )
    included = INCLUDED.as_posix().replace(" ", r"\ ")
    flags = f"-DLLAVA_BUILD=OFF -DCMAKE_PROJECT_llama.cpp_INCLUDE={included}"
    env = {
        "CMAKE_BUILD_PARALLEL_LEVEL": str(cores),
        **os.environ,
        "CMAKE_ARGS": f"{flags} {GPU['CMAKE_FLAGS'][backend]} {os.environ.get('CMAKE_ARGS', '')}",
        "UV_PROJECT_ENVIRONMENT": str(VENV),
    }
    env.pop("VIRTUAL_ENV", None)
    if backend == "cuda" and (nvcc := GPU["find_compiler"](backend)):
        env.setdefault("CUDACXX", nvcc)
    started = time.monotonic()
    run(*command, *(["--quiet"] if backend == built else []), env=env)
    if backend != built:
        say(f"Installed in {time.monotonic() - started:.0f} s.")
    record.write_text(backend)


def put_on_path() -> None:
    program = Path(shutil.which("deskmate", path=VENV / BIN) or "")
    on_path = [Path(entry) for entry in os.get_exec_path()]
    usual = [Path.home() / ".local/bin", Path.home() / "bin", Path("/usr/local/bin")]
    usable = (p for p in usual if p in on_path and (p == usual[0] or os.access(p, os.W_OK)))
    folder = next(usable, usual[0])
    folder.mkdir(parents=True, exist_ok=True)
    link = folder / program.name
    link.unlink(missing_ok=True)
    if os.name == "nt":
        shutil.copy(program, link)
    else:
        link.symlink_to(program)
    say(f"deskmate is at {link}.")
    if folder not in on_path:
        env = {**os.environ, "UV_TOOL_BIN_DIR": str(folder)}
        subprocess.run([find_uv(), "tool", "update-shell"], env=env, stdout=sys.stderr)
        say(f"{folder} must be on PATH: open a new terminal, and start your editor anew.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=GPU["CMAKE_FLAGS"], help="default: detected")
    parser.add_argument("--mcp", action="store_true", help="add what outside tools need")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    sync(options.backend, mcp=options.mcp)
    put_on_path()
    if options.command:
        sys.exit(subprocess.run([VENV / BIN / "deskmate", *options.command]).returncode)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
