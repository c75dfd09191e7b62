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
    sys.exit(subprocess.run([python, "-m", "pytest", *sys.argv[1:]], cwd=root).returncode)
