#!/usr/bin/env python3
"""Installs what the tests need, and runs them. Arguments go to pytest."""

import os
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    from install import install
    from installer.environment import PYTHON, ROOT
    from installer.llama import Wishes

    install(Wishes(compiles=True), dev=True)
    if sys.argv[1:] == ["--install-only"]:
        sys.exit()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # else every server compiles every import
    tiers = [
        ["-n", "auto", "--dist", "loadgroup", "-m", "not model and not long"],
        ["-m", "model and not long"],  # beside other work, a model runs many times slower
    ]
    runs = [
        [str(PYTHON), "-m", "pytest", *each] for each in ([sys.argv[1:]] if sys.argv[1:] else tiers)
    ]
    sys.exit(max(subprocess.run(command, cwd=ROOT).returncode for command in runs))
