"""Lists a new definition wherever its siblings are listed."""

import posixpath
import re
from collections.abc import Collection, Sequence

from tree_sitter import Node

from deskmate.edits.modules.module import text_of
from deskmate.edits.modules.project import Project, family_of
from deskmate.edits.refactoring import entries
from deskmate.edits.refactoring.importing import (
    add_import,
    export_from_home,
    pass_on,
    unbound_names,
)
from deskmate_tools.search.imports import module_of
from deskmate_tools.search.kinds import Kind, kind_of


def indexes_above(project: Project, home: str) -> list[str]:
    """The `__init__` and `index` files of the folders that hold a file, the outermost first."""
    folders = [
        p for p in project.paths if posixpath.basename(p).startswith(("__init__.", "index."))
    ]
    own = [p for p in folders if family_of(p) == family_of(home) and not p.endswith(".d.ts")]
    above = [p for p in own if home.startswith(posixpath.dirname(p) + "/") or "/" not in p]
    return sorted(above, key=lambda path: path.count("/"))


def list_like_siblings(
    project: Project, name: str, home: str, siblings: Collection[str]
) -> list[tuple[str, int, int]]:
    """Returns the file and lines of each table whose entries are more than a name."""

    def are_mostly(listed: Collection[str]) -> bool:
        return 2 * len(set(siblings).intersection(listed)) > len(siblings)

    if family_of(home) == "script" and are_mostly(project.exports(home) or ()):
        export_from_home(project, home, name)
    for index in reversed(indexes_above(project, home)):
        if are_mostly(project.exports(index) or ()):
            pass_on(project, index, name, home)
    paths = [p for p in project.holding(list(siblings), like=home) if kind_of(p) == Kind.SOURCE]
    for path in paths:
        for last in reversed(_last_siblings(project, path, name, siblings)):
            if last.type != "pair" or entries.is_export_list(last):
                text = text_of(last).replace(entries.stands_for(last), name)
                project.put(path, entries.with_entry(project.lines_of(path) or [], last, text))
        module = project.module(path)
        if path != home and module and path in project.changed and name in unbound_names(module):
            add_import(project, path, name, home)
    left = (
        (path, last.parent)
        for path in paths
        for last in _last_siblings(project, path, name, siblings)
    )
    return [
        (path, table.start_point.row + 1, table.end_point.row + 1) for path, table in left if table
    ]


def _last_siblings(project: Project, path: str, name: str, siblings: Collection[str]) -> list[Node]:
    """One from each list that lacks the name, and is of exports or mostly of these siblings."""
    module, found = project.module(path), []
    for listed in entries.lists_in(module) if module else []:
        own = [entry for entry in listed if entries.stands_for(entry) in siblings]
        if name in map(entries.stands_for, listed) or 2 * len(own) <= len(siblings):
            continue
        if entries.is_export_list(own[0]) or (len(own) > 1 and 2 * len(own) > len(listed)):
            found.append(own[-1])
    return found


def use_of(project: Project, home: str, siblings: Sequence[str]) -> str:
    """A line that uses one of them in a function, to show how that is done."""
    word = re.compile(rf"\b({'|'.join(map(re.escape, siblings))})\b")
    for path in project.holding(siblings, like=home):
        for line in project.lines_of(path) or () if kind_of(path) == Kind.SOURCE else ():
            if re.match(r"\s+\w.*\(.*\);?$", line) and word.search(line):
                return line.strip()[:160]
    return ""


def is_named_for(path: str, name: str) -> bool:
    """As `compare-loose.js` is for compareLoose."""
    stem = posixpath.basename(module_of(path))
    return stem.replace("-", "").replace("_", "").lower() == name.replace("_", "").lower()
