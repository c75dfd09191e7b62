"""Windows Python with all that Deskmate needs, under Wine. It is built once, into the cache.

To build it ahead of the tests: python -m tests.support.wine
"""

import os
import shutil
import subprocess
import tempfile
import zlib
from pathlib import Path

import filelock
import llama_cpp

from benchmarks.sources import CACHE, source_release

ROOT = Path(__file__).parents[2]
HOME = CACHE / "windows"
PACKAGES = HOME / "python/Lib/site-packages"
# It starts only if all three streams are pipes.
PYTHON = ["bash", "-c", 'exec wine "$0" "$@" 2> >(cat >&2)', str(HOME / "python/python.exe")]
TARGET = "x86_64-w64-mingw32"

# Wine 8 lacks this function, which every program that is written in Rust imports.
PROCESS_PRNG = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
  return SystemFunction036(data, (ULONG)size);
}
"""
# This compiler does not align the stack for AVX. Its headers lack the names for a thread's
# throttling, whose values are those for a process.
FLAGS = "-Wa,-muse-unaligned-vector-move " + " ".join(
    f"-DTHREAD_POWER_THROTTLING_{name}=PROCESS_POWER_THROTTLING_{name}"
    for name in ("STATE", "CURRENT_VERSION", "EXECUTION_SPEED")
)
CMAKE = f"""
-DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64 -DCMAKE_BUILD_TYPE=Release
-DCMAKE_C_COMPILER={TARGET}-gcc-posix -DCMAKE_CXX_COMPILER={TARGET}-g++-posix
-DCMAKE_CXX_FLAGS_RELEASE=-O1 -DBUILD_SHARED_LIBS=ON -DGGML_OPENMP=OFF -DGGML_AVX=ON -DGGML_AVX2=ON
-DGGML_FMA=ON -DGGML_F16C=ON -DLLAMA_BUILD_COMMON=OFF -DLLAMA_BUILD_TESTS=OFF
-DLLAMA_BUILD_TOOLS=OFF -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_APP=OFF -DLLAMA_BUILD_SERVER=OFF
""".split()


def windows_path(path):
    return f"Z:{path}".replace("/", "\\")


def environment():
    sources = (ROOT / folder for folder in ("server", "tools", "memory"))
    return {
        "WINEPREFIX": str(HOME / "prefix"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml=",  # Wine's own runtime fails NumPy
        "WINEPATH": windows_path(HOME / "python/Library/bin"),
        "PYTHONPATH": ";".join(map(windows_path, sources)),
        "PYTHONPYCACHEPREFIX": windows_path(HOME / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
        "LC_ALL": "C.UTF-8",
    }


def build():
    HOME.mkdir(parents=True, exist_ok=True)
    locked = zlib.crc32((ROOT / "uv.lock").read_bytes())
    steps = {
        _python: "3.12",
        _system: "1",
        _packages: f"{locked:x}",
        _llama_cpp: llama_cpp.__version__,
    }
    with filelock.FileLock(HOME / "lock"):
        for step, edition in steps.items():
            done = HOME / f"{step.__name__}.done"
            if not done.exists() or done.read_text() != edition:
                step()
                done.write_text(edition)


def _run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def _python():
    place = ["-p", HOME / "python", "--platform", "win-64", "-c", "conda-forge"]
    _run("micromamba", "create", "-q", "-y", *place, "python=3.12")
    (HOME / "python/DLLs/_wmi.pyd").unlink()  # it crashes Wine 8
    _run("wine", "winecfg", "-v", "win10", env=os.environ | environment())


def _system():
    library = HOME / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    words = ["-shared", "-o", library, "-x", "c", "-", "-ladvapi32"]
    _run(f"{TARGET}-gcc-posix", *words, input=PROCESS_PRNG.encode())


def _packages():
    uv, left_out = ROOT / ".tools/bin/uv", ["--no-emit-package", "llama-cpp-python"]
    wanted = _run(uv, "export", "--frozen", "--no-dev", "--no-emit-project", *left_out, cwd=ROOT)
    system = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", "3.12"]
    options = ["-q", "--only-binary", ":all:", "--target", PACKAGES, "-r", "-"]
    _run(uv, "pip", "install", *system, *options, input=wanted)


def _llama_cpp():
    binding, release = Path(llama_cpp.__file__).parent, f"llama_cpp_python-{llama_cpp.__version__}"
    source = source_release(release.replace("-", "==").replace("_", "-"), only="vendor/llama.cpp")
    own = shutil.ignore_patterns("lib", "__pycache__")
    for folder in (binding, binding.parent / f"{release}.dist-info"):
        shutil.copytree(folder, PACKAGES / folder.name, ignore=own, dirs_exist_ok=True)
    (target := PACKAGES / "llama_cpp/lib").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        flags = [f"-DCMAKE_{language}_FLAGS={FLAGS}" for language in ("C", "CXX")]
        _run("cmake", "-S", source, "-B", scratch, *CMAKE, *flags)
        _run("cmake", "--build", scratch, "--target", "llama", "-j", str(os.cpu_count()))
        runtime = ("libstdc++-6.dll", "libgcc_s_seh-1.dll", "libwinpthread-1.dll")
        found = (_run(f"{TARGET}-g++-posix", f"-print-file-name={name}") for name in runtime)
        for file in [*Path(scratch).rglob("*.dll"), *(path.decode().strip() for path in found)]:
            shutil.copy(file, target)


if __name__ == "__main__":
    build()
