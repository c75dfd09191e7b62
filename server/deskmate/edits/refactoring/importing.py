"""Writes imports and exports, in the style that a file already has."""

import posixpath
import re

from deskmate.edits import python
from deskmate.edits.modules import script
from deskmate.edits.modules.module import Import, Module, text_of
from deskmate.edits.modules.project import Project, family_of, read_module
from deskmate.edits.refactoring import entries
from deskmate.edits.refactoring.members import members
from deskmate_tools.search.imports import module_of


def unbound_names(module: Module) -> set[str]:
    """In a script, globals are among them."""
    if family_of(module.path) == "script":
        return script.undeclared(module.root)
    return set(python.undefined_names("\n".join([*module.lines, ""])) or ())


def newly_unbound(path: str, before: list[str], after: list[str]) -> list[str]:
    was, now = read_module(path, before), read_module(path, after)
    return sorted(unbound_names(now) - unbound_names(was)) if was and now else []


def specifier(project: Project, importer: str, home: str, like: Import | None = None) -> str:
    """How `importer` names `home`: as in `like`, else as it names other files of the project."""
    module = project.module(importer)
    own = [i for i in (module.imports if module else ()) if project.is_own(importer, i.module)]
    like = like or next(iter(own), None)
    path = posixpath.relpath(module_of(home), posixpath.dirname(importer) or ".")
    if family_of(importer) == "python":
        name = project.dotted_name(home)
        shares_package = project.dotted_name(importer).startswith(f"{name.partition('.')[0]}.")
        if not (like.module.startswith(".") if like else shares_package):
            return name
        parts = [part for part in path.split("/") if part != "."]
        return "." * (1 + parts.count("..")) + ".".join(p for p in parts if p != "..")
    needs_suffix = importer.endswith((".js", ".mjs")) and not _is_commonjs(project, importer)
    spelt = re.search(r"\.[cm]?[jt]sx?$", like.module if like else home if needs_suffix else "")
    if spelt:
        path = (
            posixpath.relpath(posixpath.splitext(home)[0], posixpath.dirname(importer) or ".")
            + spelt[0]
        )
    quote = text_of(like.specifier)[0] if like else _quote(module)
    return f"{quote}{'' if re.match(r'[.]+(/|$)', path) else './'}{path}{quote}"


def add_import(project: Project, importer: str, name: str, home: str) -> None:
    if family_of(home) == "script" and not _is_whole_export(project, home, name):
        export_from_home(project, home, name)
    if not (module := project.module(importer)):
        return None
    named = [i for i in _top_imports(module) if i.statement.type != "export_statement"]
    named = [
        i
        for i in named
        if entries.imported(i) and not text_of(i.statement).startswith("import type")
    ]
    if same := [i for i in named if project.resolve(importer, i.module) == home]:
        return _add_to(project, module, same, name)
    spelt = specifier(project, importer, home)
    if family_of(importer) == "python":
        return add_statement(project, importer, f"from {spelt} import {name}")
    bound = name if _is_whole_export(project, home, name) else f"{{ {name} }}"
    is_required = _is_commonjs(project, importer)
    statement = (
        f"const {bound} = require({spelt})" if is_required else f"import {bound} from {spelt}"
    )
    return add_statement(project, importer, statement + _semicolon(module))


def add_statement(project: Project, path: str, statement: str) -> None:
    """After the imports at the top."""
    if not (module := project.module(path)):
        return
    lines = module.lines
    if family_of(path) == "python":
        added = python.insert_imports(lines, statement.split("\n"), above=len(lines))
        at, new = (added.start, list(added.new)) if added else (0, [])
    else:
        taken = [i.statement.end_point.row + 1 for i in _top_imports(module)]
        first = module.root.named_children[:1]
        is_directive = first and re.match(r"""#!|['"]use """, text_of(first[0]))
        at = max(taken, default=1 if is_directive else 0)
        new = statement.split("\n") + ([] if taken or not "".join(lines[at : at + 1]) else [""])
    project.put(path, [*lines[:at], *new, *lines[at:]])


def copy_import(project: Project, name: str, origin: Module, importer: str) -> bool:
    """Gives `importer` the import by which `origin` has a name. False if it has none."""
    for found in origin.imports:
        entry = next((e for e in entries.imported(found) if entries.names_of(e)[1] == name), None)
        is_whole = name in re.findall(
            r"[\w$]+", text_of(found.statement).replace(text_of(found.specifier), "")
        )
        if (
            entry
            or (found.alias or "").partition(".")[0] == name
            or (is_whole and "default" in found.names)
        ):
            home = project.resolve(origin.path, found.module) if found.module[:1] == "." else None
            spelt = specifier(project, importer, home, found) if home else text_of(found.specifier)
            module = project.module(importer)
            same = [
                i for i in (_top_imports(module) if module else ()) if text_of(i.specifier) == spelt
            ]
            if (
                module
                and entry
                and same
                and entries.imported(same[-1])
                and "import type" not in text_of(same[-1].statement)
            ):
                project.put(
                    importer,
                    entries.with_entry(
                        module.lines, entries.imported(same[-1])[-1], text_of(entry)
                    ),
                )
            else:
                add_statement(project, importer, entries.only(found, entry, spelt))
            return True
    return False


def export_from_home(project: Project, home: str, name: str) -> None:
    module, offered = project.module(home), project.exports(home)
    if module is None or _list_export(project, module, name) or family_of(home) == "python":
        return
    if name in (offered or ()) or re.search(
        rf"\bexports\.{re.escape(name)}\b", text_of(module.root)
    ):
        return
    lines = list(module.lines)
    if _is_commonjs(project, home):
        has_any = "exports" in text_of(module.root)
        statement = (
            f"module.exports.{name} = {name}" if has_any else f"module.exports = {{ {name} }}"
        )
        lines += [*([] if has_any else [""]), statement + _semicolon(module)]
    elif member := next((m for m in members(home, lines) if m.title == name), None):
        lines[member.first - 1] = f"export {lines[member.first - 1].removeprefix('export ')}"
    project.put(home, lines)


def pass_on(project: Project, index: str, name: str, home: str) -> None:
    """Makes `index` offer a name of another file's."""
    if not _is_whole_export(project, home, name):
        export_from_home(project, home, name)
    module = project.module(index)
    if module is None or index == home:
        return None
    if family_of(index) == "python" or _is_commonjs(project, index):
        bound = (
            project.exports(index) if family_of(index) == "python" else script.declared(module.root)
        )
        if name not in (bound or ()):
            add_import(project, index, name, home)
        return export_from_home(project, index, name)
    if name in (project.exports(index) or ()):
        return None
    same = [i for i in module.imports if project.resolve(index, i.module) == home]
    same = [
        i for i in same if re.match(r"export\s*\{", text_of(i.statement)) and entries.imported(i)
    ]
    if same:
        return _add_to(project, module, same, name)
    entry = f"default as {name}" if _is_whole_export(project, home, name) else name
    statement = f"export {{ {entry} }} from {specifier(project, index, home)}{_semicolon(module)}"
    return add_statement(project, index, statement)


def _add_to(project: Project, module: Module, statements: list[Import], name: str) -> None:
    """Some projects give each name a statement of its own, or write `name as name`."""
    last = statements[-1]
    entry = entries.imported(last)[-1]
    text = f"{name} as {name}" if re.fullmatch(r"(\w+) as \1", text_of(entry)) else name
    if len(statements) > 1 and len(entries.imported(last)) == 1:
        lines = entries.with_text(module.lines, [(entry, text)])
        row = last.statement.end_point.row + 1
        project.put(module.path, [*module.lines[:row], *lines[last.statement.start_point.row :]])
    else:
        project.put(module.path, entries.with_entry(module.lines, entry, text))


def _list_export(project: Project, module: Module, name: str) -> bool:
    """In `__all__`, `module.exports` or `export { … }`. False if there is no such list."""
    lists = [each for each in entries.lists_in(module) if each and entries.is_export_list(each[0])]
    if lists and not any(entries.stands_for(entry) == name for each in lists for entry in each):
        last = lists[-1][-1]
        quote = text_of(last)[0] if last.type == "string" else ""
        if family_of(module.path) == "script" and name in (project.exports(module.path) or ()):
            return True
        project.put(module.path, entries.with_entry(module.lines, last, f"{quote}{name}{quote}"))
    return bool(lists)


def _top_imports(module: Module) -> list[Import]:
    return [found for found in module.imports if found.statement.parent == module.root]


def _is_whole_export(project: Project, home: str, name: str) -> bool:
    whole = rf"(module\.exports =|export default)( async)?( function| class)? {re.escape(name)}\b"
    return any(re.match(whole, line) for line in project.lines_of(home) or ())


def _is_commonjs(project: Project, path: str) -> bool:
    """A file that neither imports nor exports goes by those beside it."""
    folder = posixpath.dirname(path)
    others = sorted(project.paths, key=lambda other: posixpath.dirname(other) != folder)
    for name in (each for each in [path, *others[:50]] if each.endswith((".js", ".cjs"))):
        text = "\n".join(project.lines_of(name) or ())
        if re.search(r"^(import|export)\b", text, re.MULTILINE):
            return False
        if re.search(r"\brequire\(|\bexports\b", text):
            return path.endswith((".js", ".cjs"))
    return False


def _quote(module: Module | None) -> str:
    text = text_of(module.root) if module else ""
    return '"' if text.count('"') > text.count("'") else "'"


def _semicolon(module: Module) -> str:
    return ";" if any(line.endswith(";") for line in module.lines) else ""
