"""Builds llama.cpp on this machine."""

from __future__ import annotations

import contextlib
import os
import platform
import shutil
import subprocess
import zlib
from pathlib import Path

from installer.environment import BINDING, GPU, InstallError, say, uv

INCLUDED = Path(__file__).with_name("llama-build.cmake")

_CPU_MINUTES = 6  # of one core, measured for the CPU build
_NO_BUILD = {"CMAKE_ARGS": "--only-from-the-cache"}  # no option of CMake's, so it stops at once
_COMPILERS = {
    "Darwin": "xcode-select --install",
    "Windows": 'winget install Microsoft.VisualStudio.2022.BuildTools --override "--passive '
    '--add Microsoft.VisualStudio.Workload.VCTools --includeRecommended"',
    "Linux": "sudo apt install build-essential (Debian, Ubuntu), sudo dnf install gcc-c++ "
    "(Fedora) or sudo pacman -S base-devel (Arch)",
}


def recipe(backend: str) -> str:
    """uv keeps one built wheel for each value of this, so a change of either is a new build."""
    return f"{backend}-{zlib.crc32(INCLUDED.read_bytes()):x}"


def require_tools(backend: str) -> None:
    if backend in GPU["TOOLKITS"] and not GPU["find_compiler"](backend):
        raise InstallError(f"compiling for it needs {GPU['TOOLKITS'][backend][1]}")
    if not _has_compiler():
        command = _COMPILERS.get(platform.system(), "your system's package manager")
        raise InstallError(f"there is no C++ compiler. Get one with: {command}")


def _has_compiler() -> bool:
    if platform.system() == "Darwin":  # its c++ is always there, if only to offer the real one
        return not subprocess.run(["xcode-select", "-p"], capture_output=True).returncode
    folders = [os.environ.get(name) for name in ("ProgramFiles", "ProgramFiles(x86)")]
    toolsets = "Microsoft Visual Studio/*/*/VC/Tools/MSVC"
    has_msvc = any(any(Path(folder).glob(toolsets)) for folder in folders if folder)
    names = ("c++", "g++", "clang++", "cl")
    return has_msvc or bool(os.environ.get("CXX")) or any(map(shutil.which, names))


def install(backend: str, sync_options: list[str]) -> None:
    setting = f"{BINDING}:cmake.define.DESKMATE_BACKEND={recipe(backend)}"
    sync = ["sync", *sync_options, "--config-settings-package", setting]
    # Online, uv drops its build whenever a mirror cannot confirm that the source is unchanged.
    with contextlib.suppress(InstallError):
        uv(*sync, "--offline", env=_NO_BUILD, is_quiet=True)
        say(f"Installed the llama.cpp that was compiled earlier for {backend}.")
        return
    cores = os.cpu_count() or 1
    longer = " GPU kernels can add half an hour to that." if backend == "cuda" else ""
    say(
        f"Compiling llama.cpp for {backend}: about "
        f"{max(round(_CPU_MINUTES / cores), 1)} min on {cores} cores.{longer}"
    )
    included = INCLUDED.as_posix().replace(" ", r"\ ")
    flags = f"-DLLAVA_BUILD=OFF -DCMAKE_PROJECT_llama.cpp_INCLUDE={included}"
    env = {
        "CMAKE_BUILD_PARALLEL_LEVEL": os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(cores)),
        "CMAKE_ARGS": f"{flags} {GPU['CMAKE_FLAGS'][backend]} {os.environ.get('CMAKE_ARGS', '')}",
    }
    if backend == "cuda":
        env["CUDACXX"] = os.environ.get("CUDACXX") or GPU["find_compiler"](backend)
    try:
        uv(*sync, env=env)
    except InstallError:
        raise InstallError("the compile failed, for the reason above") from None
