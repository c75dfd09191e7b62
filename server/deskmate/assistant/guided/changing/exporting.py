"""Exports a definition, and lists a new one wherever its siblings are."""

import contextlib
import posixpath
import re
from collections.abc import Sequence

from deskmate.assistant.guided.changing.scanning import lines_with
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.edits.entries import is_exported_at
from deskmate.edits.refactoring.siblings import (
    exported,
    listed_like_siblings,
    tables_without,
    with_export_entry,
    with_reexport,
)
from deskmate.languages.imports import with_import
from deskmate.languages.places import spellings
from deskmate.languages.servers import UnavailableError
from deskmate_tools.syntax import family_of


def indexes_above(paths: Sequence[str], home: str) -> list[str]:
    """The `__init__` and `index` files of the folders that hold a file, the outermost first."""
    folders = [p for p in paths if posixpath.basename(p).startswith(("__init__.", "index."))]
    own = [p for p in folders if family_of(p) == family_of(home) and not p.endswith(".d.ts")]
    above = [p for p in own if home.startswith(posixpath.dirname(p) + "/") or "/" not in p]
    return sorted(above, key=lambda path: path.count("/"))


def import_into(files: WorkingFiles, path: str, name: str, home: str) -> None:
    """Raises UnavailableError."""
    files.write(path, _imported(files, path, files.open(path).lines, name, home))


def export(files: WorkingFiles, index: str, name: str, home: str, like: str = "") -> None:
    """Makes `index` offer a name that it or another file defines. Raises UnavailableError."""
    source = files.open(home)
    files.write(home, exported(home, source.lines, name, like or source.text))
    if index == home:
        return
    lines = files.open(index).lines
    places = spellings(index, lines, name) if family_of(index) == "script" else ()
    if any(is_exported_at(index, lines, *place[1:], only_exports=True) for place in places):
        return
    if family_of(index) == "python" or any("module.exports" in line for line in lines):
        lines = _imported(files, index, lines, name, home)
        files.write(index, with_export_entry(index, lines, name) or lines)
    elif statements := list(filter(None, _imported(files, index, [], name, home))):
        files.write(index, with_reexport(index, lines, name, statements[0]))


def list_like_siblings(
    files: WorkingFiles, name: str, home: str, siblings: Sequence[str]
) -> list[tuple[str, int, int]]:
    """Returns the file and lines of each table whose entries are more than a name."""
    word = re.compile(rf"\b({'|'.join(map(re.escape, siblings))})\b")
    paths = {path for path, _ in lines_with(files, word) if family_of(path) == family_of(home)}
    # An index imports the siblings from their own file, which may not be this one.
    has_siblings = word.search(files.open(home).text)
    indexes = indexes_above(files.workspace.listing.paths, home) if has_siblings else []
    tables = []
    for path in sorted(paths, key=lambda path: (path != home, -path.count("/"))):
        before = files.open(path).lines
        lines = listed_like_siblings(path, before, name, siblings, is_index=path in indexes)
        if lines != before:
            files.write(path, lines)
            with contextlib.suppress(UnavailableError):
                if path != home and not any(re.search(rf"\b{name}\b.* from ", s) for s in lines):
                    import_into(files, path, name, home)
        tables += [
            (path, *rows) for rows in tables_without(path, files.open(path).lines, name, siblings)
        ]
    return tables


def _imported(files: WorkingFiles, path: str, lines: list[str], name: str, home: str) -> list[str]:
    with files.code.client(path) as client:
        return with_import(client, path, lines, name, home)
