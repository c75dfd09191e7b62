"""The imports that a change breaks, in its own files and in all others."""

import posixpath
from collections.abc import Iterator, Sequence

from deskmate.edits.modules import script
from deskmate.edits.modules.module import Module, members_used, text_of, walk
from deskmate.edits.modules.project import Project, family_of
from deskmate.edits.proposal import FileChange
from deskmate_tools.search.imports import module_of

_MOST = 20


def broken_imports(changes: Sequence[FileChange], before: Project, after: Project) -> list[str]:
    """A sentence for each, that starts with the file. What was broken before is left out."""
    origins = {change.destination.name: change.source.name for change in changes}
    suspects = dict.fromkeys(origins)
    words: dict[str, list[str]] = {}
    for name in (change.source.name for change in changes if change.source.exists):
        is_gone = after.lines_of(name) is None
        had, has = before.exports(name) or frozenset(), after.exports(name)
        lost = had if is_gone else had - (had if has is None else has)
        if is_gone or lost:
            # A stylesheet or a JSON file can be imported by a script.
            like = name if family_of(name) else "any.js"
            spelt = [posixpath.basename(module_of(name)), *(lost - {"default"})]
            words.setdefault(posixpath.splitext(like)[1], []).extend(spelt)
    for suffix, spelt in words.items():
        suspects |= dict.fromkeys(after.holding(spelt, like=f"any{suffix}"))
    offered = {name for path in origins for name in after.exports(path) or ()}
    found = []
    for path in suspects:
        if now := after.module(path):
            was = before.module(origins.get(path, path))
            known = {fault for fault, _ in _faults(was, before, before)} if was else set()
            faults = [*_faults(now, after, before), *_unimported(now, was, after, offered)]
            found += [
                f"{path}:{line}: {fault}."
                for fault, line in dict(faults).items()
                if fault not in known
            ]
    return found[:_MOST] + [f"And {len(found) - _MOST} more like these."] * (len(found) > _MOST)


def _faults(module: Module, project: Project, before: Project) -> Iterator[tuple[str, int]]:
    path = module.path
    for each in module.imports:
        line, home = each.statement.start_point.row + 1, project.resolve(path, each.module)
        if home is None:
            if project.is_own(path, each.module) or before.is_own(path, each.module):
                yield f"it imports `{each.module}`, and there is no such file", line
            continue
        if not project.is_own(path, each.module):
            continue
        wanted = [(each.module, home, name, line) for name in each.names if name != "*"]
        whole = [(each.alias, each.module, home)] if each.alias else []
        for name in each.names:
            if inner := project.submodule(path, each.module, name):
                is_shadowed = _defines(project, home, name)
                whole += [] if is_shadowed else [(name, f"{each.module.rstrip('.')}.{name}", inner)]
        for alias, spelt, file in whole:
            used = members_used(module.root, alias)
            wanted += [(spelt, file, text_of(node), node.start_point.row + 1) for node in used]
        for spelt, file, name, number in wanted:
            # In `__init__.py`, `from . import name` is itself what defines the name.
            offered = frozenset() if file == path else project.exports(file)
            is_there = offered is None or name in offered or name.startswith("__")
            if not is_there and not project.submodule(path, spelt, name):
                yield f"it takes `{name}` from {file}, which does not have or export it", number


def _defines(project: Project, home: str, name: str) -> bool:
    """A package may offer a function under the name of the file that defines it."""
    offered = project.exports(home)
    return offered is None or name in offered


def _unimported(
    now: Module, was: Module | None, project: Project, offered: set[str]
) -> Iterator[tuple[str, int]]:
    """Python has a check of its own for undefined names, which a script's globals rule out."""
    if family_of(now.path) != "script":
        return
    new = script.undeclared(now.root) - (script.undeclared(was.root) if was else set())
    homes = (project.resolve(now.path, each.module) for each in now.imports)
    near = {name for home in homes if home for name in project.exports(home) or ()}
    ours = new & (offered | near | (script.declared(was.root) if was else set()))
    for node in walk(now.root) if ours else ():
        if node.child_count == 0 and (name := text_of(node)) in ours:
            yield (
                f"it uses `{name}`, which it neither defines nor imports",
                node.start_point.row + 1,
            )
