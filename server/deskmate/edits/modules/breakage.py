"""The imports that a change breaks, in its own files and in all others."""

import posixpath
from collections.abc import Iterator, Sequence

from deskmate.edits.modules import script
from deskmate.edits.modules.module import Import, Module, members_used, text_of, walk
from deskmate.edits.modules.project import Project, family_of
from deskmate.edits.modules.scopes import is_shadowed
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
            faults = list(_faults(now, after, before))
            was = before.module(origins.get(path, path)) if faults or path in origins else None
            faults += _unimported(now, was, after, offered) if path in origins else ()
            known = (
                {fault for fault, _ in _faults(was, before, before)} if was and faults else set()
            )
            found += [
                f"{path}:{n}: {fault}." for fault, n in dict.fromkeys(faults) if fault not in known
            ]
    more = [f"And {len(found) - _MOST} more like these."] if len(found) > _MOST else []
    return found[:_MOST] + more


def _faults(module: Module, project: Project, before: Project) -> Iterator[tuple[str, int]]:
    path = module.path
    for each in module.imports:
        is_by_name = family_of(path) == "python" and not each.module.startswith(".")
        line, home = each.statement.start_point.row + 1, project.resolve(path, each.module)
        if home:
            faults = list(_missing_names(module, each, home, project))
        elif is_by_name or project.is_own(path, each.module):
            faults = [(f"it imports `{each.module}`, and there is no such file or package", line)]
        else:
            faults = []
        if faults and not (is_by_name and before.is_installed(path, each.module.partition(".")[0])):
            yield from faults


def _missing_names(
    module: Module, found: Import, home: str, project: Project
) -> Iterator[tuple[str, int]]:
    path, line = module.path, found.statement.start_point.row + 1
    wanted = [(found.module, home, name, line) for name in found.names if name != "*"]
    whole = [(found.alias, found.module, home)] if found.alias else []
    for name, entry in zip(
        found.names, found.statement.children_by_field_name("name"), strict=False
    ):
        if (inner := project.submodule(path, found.module, name)) and not _defines(
            project, home, name
        ):
            whole.append((text_of(entry).split()[-1], f"{found.module.rstrip('.')}.{name}", inner))
    for alias, spelt, file in whole:
        used = (name for owner, name in members_used(module.root, alias) if not is_shadowed(owner))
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
