"""Which llama.cpp back end suits this machine's GPU, whatever was built.

The installer loads this file before anything is installed, so it uses the standard library alone.
"""

import platform
import shutil
import subprocess
from pathlib import Path

CMAKE_FLAGS = {
    "cpu": "",
    "cuda": "-DGGML_CUDA=ON",
    "metal": "-DGGML_METAL=ON",
    "vulkan": "-DGGML_VULKAN=ON",
}
TOOLKITS = {"cuda": ("nvcc", "the CUDA toolkit"), "vulkan": ("glslc", "the Vulkan SDK")}
"""The compiler that a back end needs, and what it comes with."""

_AMD = "0x1002"


def detect() -> str:
    if platform.system() == "Darwin":
        return "metal" if platform.machine() == "arm64" else "cpu"
    if "GPU 0" in _output("nvidia-smi", "-L"):
        return "cuda"
    vendors = {file.read_text().strip() for file in Path("/sys/class/drm").glob("*/device/vendor")}
    has_gpu = _AMD in vendors or "DISCRETE_GPU" in _output("vulkaninfo", "--summary")
    return "vulkan" if has_gpu else "cpu"


def find_compiler(backend: str) -> str | None:
    name = TOOLKITS[backend][0]
    return shutil.which(name) or shutil.which(name, path="/usr/local/cuda/bin:/opt/cuda/bin")


def _output(program: str, *arguments: str) -> str:
    path = shutil.which(program)
    return subprocess.run([path, *arguments], capture_output=True, text=True).stdout if path else ""
