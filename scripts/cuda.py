#!/usr/bin/env python3
"""Builds llama.cpp for CUDA on a machine with no network, then checks and times the engine.

pack FOLDER   with a network: collects the source and the wheels that `run` needs
run FOLDER    without one: needs Python, the CUDA toolkit, CMake and a C++ compiler
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The engine and the importer alone: the whole product's wheels are several times the size.
NEEDED = "numpy ml-dtypes safetensors gguf llguidance psutil filelock huggingface-hub xxhash"
BINDING_NEEDS = "diskcache jinja2 typing-extensions"


def call(*command: object, **env: str) -> None:
    subprocess.run([str(word) for word in command], check=True, cwd=ROOT, env=os.environ | env)


def pack(folder: Path, python: str) -> None:
    lock = tomllib.loads((ROOT / "uv.lock").read_text("utf-8"))
    versions = {package["name"]: package["version"] for package in reversed(lock["package"])}
    pins = [f"{name}=={versions[name]}" for name in f"{NEEDED} {BINDING_NEEDS}".split()]
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:"]
    call(*pip, "--python-version", python, "--dest", folder, "scikit-build-core", *pins)
    with tempfile.TemporaryDirectory() as scratch:
        pin = f"llama-cpp-python=={versions['llama-cpp-python']}"
        call(*pip[:-1], "--no-deps", "--dest", scratch, pin)
        shutil.unpack_archive(next(Path(scratch).glob("*.tar.gz")), scratch)
        source = next(path for path in Path(scratch).iterdir() if path.is_dir())
        for unused in ("models", "docs", "media", "tools", "examples", "tests"):
            shutil.rmtree(source / "vendor/llama.cpp" / unused, ignore_errors=True)
        shutil.make_archive(str(folder / "binding"), "gztar", source)


def run(folder: Path, cmake_flags: str, check_arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        call(sys.executable, "-m", "venv", f"{scratch}/venv")
        python = f"{scratch}/venv/bin/python"
        pip = [python, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps"]
        call(*pip, *folder.glob("*.whl"))
        shutil.unpack_archive(folder / "binding.tar.gz", f"{scratch}/binding")
        included = f"-DCMAKE_PROJECT_llama.cpp_INCLUDE={ROOT}/installer/llama-build.cmake"
        call(
            *pip,
            "--no-build-isolation",
            f"{scratch}/binding",
            CMAKE_ARGS=f"-DLLAVA_BUILD=OFF {included} {cmake_flags}",
            CMAKE_BUILD_PARALLEL_LEVEL=str(os.cpu_count()),
        )
        call(python, "-m", "scripts.gpu_check", *check_arguments, PYTHONPATH=str(ROOT / "server"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", choices=["pack", "run"])
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--python", default="3.12", help="pack: the other machine's version")
    parser.add_argument("--cmake", default="-DGGML_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=native")
    options, rest = parser.parse_known_args()
    try:
        if options.action == "pack":
            pack(options.folder, options.python)
        else:
            run(options.folder, options.cmake, rest)
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
