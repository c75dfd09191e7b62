"""Lists a new definition wherever its siblings are listed."""

import posixpath
from collections.abc import Collection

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
    """Returns the lists whose entries are more than a name, and so take judgement, as their lines."""

    def are_mostly(listed: Collection[str]) -> bool:
        return 2 * len(set(siblings).intersection(listed)) > len(siblings)

    if family_of(home) == "script" and are_mostly(project.exports(home) or ()):
        export_from_home(project, home, name)
    for index in reversed(indexes_above(project, home)):
        if are_mostly(project.exports(index) or ()):
            pass_on(project, index, name, home)
    left = []
    for path in list(project.holding(list(siblings), like=home)):
        module = project.module(path) if kind_of(path) == Kind.SOURCE else None
        for listed in reversed(entries.lists_in(module) if module else []):
            names = [entries.stands_for(entry) for entry in listed]
            is_most_of_it = 2 * len(set(siblings).intersection(names)) > len(names)
            is_export = listed and entries.is_export_list(listed[0])
            if name in names or not are_mostly(names) or not (is_export or is_most_of_it):
                continue
            last = next(e for e in reversed(listed) if entries.stands_for(e) in siblings)
            if last.type == "pair" and not is_export:
                left.append((path, listed[0].start_point.row + 1, last.end_point.row + 1))
            elif is_export or len(siblings) > 1:
                text = text_of(last).replace(entries.stands_for(last), name)
                project.put(path, entries.with_entry(project.lines_of(path) or [], last, text))
        module = project.module(path)
        if path != home and module and path in project.changed and name in unbound_names(module):
            add_import(project, path, name, home)
    return left


def is_named_for(path: str, name: str) -> bool:
    """As `compare-loose.js` is for compareLoose."""
    stem = posixpath.basename(module_of(path))
    return stem.replace("-", "").replace("_", "").lower() == name.replace("_", "").lower()
