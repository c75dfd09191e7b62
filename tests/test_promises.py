"""What can be checked of the promises by reading the source."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = {
    file.relative_to(ROOT).as_posix(): file.read_text("utf-8")
    for folder in ("server", "tools", "memory")
    for file in (ROOT / folder).rglob("*.py")
}


def test_one_function_sends_edits():
    senders = [name for name, text in SOURCES.items() if re.search(r"apply_edit|applyEdit", text)]
    assert senders == ["server/deskmate/lsp/gate.py"]


def test_code_that_sees_a_workspace_writes_no_file():
    writes = re.compile(
        r"write_(text|bytes)|\.open\(\"[wa]|\.touch\(|shutil\.|os\.(replace|rename)"
    )
    seeing = (
        "tools/",
        "server/deskmate/assistant/",
        "server/deskmate/edits/",
        "server/deskmate/lsp/gate",
    )
    assert [
        name for name, text in SOURCES.items() if name.startswith(seeing) and writes.search(text)
    ] == []
