"""A copy of what the installer needs."""

import os
import shutil

import platformdirs

from installer.environment import ROOT

UV_CACHE = os.environ.get("UV_CACHE_DIR", str(platformdirs.user_cache_path("uv")))
"""The developer's own, since a test's home folder is empty."""


def copy_sources(copy):
    for name in ("server", "tools", "memory", "installer"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("install.py", "pyproject.toml", "uv.lock", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    (copy / ".tools").symlink_to(ROOT / ".tools")
    return copy
