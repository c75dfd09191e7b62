"""Lists what would be masked in some folders: python -m benchmarks.masking FOLDER..."""

import contextlib
import sys
from pathlib import Path

from deskmate.masking.detection import secrets_in
from deskmate_tools.errors import ToolError
from deskmate_tools.workspace import Workspace


def main() -> None:
    for folder in sys.argv[1:]:
        workspace = Workspace(Path(folder).resolve())
        lines = masked = 0
        for name in workspace.listing.paths:
            with contextlib.suppress(ToolError):
                for line in workspace.lines(name):
                    lines += 1
                    if secrets_in(line):
                        masked += 1
                        print(f"{name}: {line.strip()[:120]}")
        print(f"== {folder}: {masked} of {lines:,} lines")


if __name__ == "__main__":
    main()
