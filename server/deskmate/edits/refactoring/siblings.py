"""Puts a name where a file lists its exports, or the name's siblings."""

import posixpath
import re
from collections.abc import Collection

from tree_sitter import Node

from deskmate.edits import entries
from deskmate.edits.members import members
from deskmate_tools.search.imports import module_of
from deskmate_tools.syntax import family_of, text_of


def listed_like_siblings(
    path: str, lines: list[str], name: str, siblings: Collection[str], *, is_index: bool
) -> list[str]:
    """What an index file imports, it offers, so there the lists of imports count too."""
    lists = entries.lists_in(path, lines, with_imports=is_index)
    for last in reversed(_last_siblings(lists, name, siblings)):
        if last.type != "pair" or entries.is_export_list(last):
            text = text_of(last).replace(entries.stands_for(last), name)
            lines = entries.with_entry(lines, last, text)
    own = [each for each in members(path, lines) if each.title in siblings]
    marked = [each for each in own if lines[each.first - 1].startswith("export ")]
    return exported(path, lines, name, "") if 2 * len(marked) > len(siblings) else lines


def tables_without(
    path: str, lines: list[str], name: str, siblings: Collection[str]
) -> list[tuple[int, int]]:
    """The first and last lines of each."""
    tables = (last.parent for last in _last_siblings(entries.lists_in(path, lines), name, siblings))
    return [(table.start_point.row + 1, table.end_point.row + 1) for table in tables if table]


def exported(path: str, lines: list[str], name: str, like: str) -> list[str]:
    """From the file that defines it. `like` is text that shows the project's kind of module."""
    member = next((each for each in members(path, lines) if each.title == name), None)
    text = "\n".join(lines)
    is_exported = re.search(rf"(exports\.|exports = |export default ){re.escape(name)}\b", text)
    if member is None or is_exported or lines[member.first - 1].startswith("export "):
        return lines
    if (listed := with_export_entry(path, lines, name)) or family_of(path) == "python":
        return listed or lines
    if "module.exports" in text:
        return [*lines, f"module.exports.{name} = {name}"]
    if "module.exports" in like:
        return [*lines, "", f"module.exports = {{ {name} }}"]
    return [f"export {line}" if n == member.first else line for n, line in enumerate(lines, 1)]


def with_export_entry(path: str, lines: list[str], name: str) -> list[str] | None:
    """In `__all__`, `module.exports` or `export { … }`. None if there is no such list."""
    lists = [each for each in entries.lists_in(path, lines) if entries.is_export_list(each[0])]
    if not lists:
        return None
    if any(entries.stands_for(entry) == name for each in lists for entry in each):
        return lines
    last = lists[-1][-1]
    quote = text_of(last)[0] if last.type == "string" else ""
    return entries.with_entry(lines, last, f"{quote}{name}{quote}")


def with_reexport(path: str, lines: list[str], name: str, imported: str) -> list[str]:
    """`imported` is the statement that would import the name. The file's own style wins."""
    entry = name if "{" in imported else f"default as {name}"
    module = re.sub(r"\.[jt]sx?$", "", re.findall(r"""["'](.*?)["']""", imported)[-1])
    passed_on = [
        each for each in entries.lists_in(path, lines, with_imports=True) if _source(each[0])
    ]
    for listed in passed_on:
        if re.sub(r"\.[jt]sx?$", "", _source(listed[0])[1:-1]) == module:
            is_there = name in map(entries.stands_for, listed)
            return lines if is_there else entries.with_entry(lines, listed[-1], entry)
    statement = f"export {{ {entry} }} from {imported.rpartition(' from ')[2]}"
    for example in (_source(listed[0]) for listed in passed_on[-1:]):
        suffix = "".join(re.findall(r"\.[jt]sx?(?=.$)", example))
        ending = ";" if any(line.endswith(";") for line in lines) else ""
        statement = f"export {{ {entry} }} from {example[0]}{module}{suffix}{example[0]}{ending}"
    return [*lines, statement]


def is_named_for(path: str, name: str) -> bool:
    """As `compare-loose.js` is for compareLoose."""
    stem = posixpath.basename(module_of(path))
    return stem.replace("-", "").replace("_", "").lower() == name.replace("_", "").lower()


def _source(entry: Node) -> str:
    """Of an entry in `export { … } from`, the module with its quotes."""
    statement = entry.parent and entry.parent.parent
    is_export = statement and statement.type == "export_statement"
    return text_of(statement.child_by_field_name("source")) if statement and is_export else ""


def _last_siblings(lists: list[list[Node]], name: str, siblings: Collection[str]) -> list[Node]:
    """One from each list that lacks the name, and is of exports or mostly of these siblings."""
    found = []
    for listed in lists:
        own = [entry for entry in listed if entries.stands_for(entry) in siblings]
        if name in map(entries.stands_for, listed) or 2 * len(own) <= len(siblings):
            continue
        if entries.is_export_list(own[0]) or (len(own) > 1 and 2 * len(own) > len(listed)):
            found.append(own[-1])
    return found
