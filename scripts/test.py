#!/usr/bin/env python3
"""Installs what the tests need, and runs them. Arguments go to pytest."""

import runpy
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    root = Path(__file__).resolve().parents[1]
    installer = runpy.run_path(str(root / "install.py"))
    installer["sync"](dev=True)
    python = installer["VENV"] / installer["BIN"] / "python"
    # Tests with a model or an editor need all the cores, so only the others run side by side.
    tiers = [["-n", "auto", "-m", "not slow and not long"], ["-m", "slow and not long"]]
    runs = [[python, "-m", "pytest", *each] for each in ([sys.argv[1:]] if sys.argv[1:] else tiers)]
    sys.exit(max(subprocess.run(command, cwd=root).returncode for command in runs))
