"""Respells Python's imports of what moves. ty says which file each import means.

Its own edits miss a move to another folder, and a module that its package imports too.
"""

import ast
import re
from collections.abc import Iterator, Mapping

from deskmate.edits.python import dotted_name, package_of, parsed, relative_name
from deskmate.languages.client import Client
from deskmate.languages.places import Place, TextEdit, spellings


def python_edits(client: Client, moves: Mapping[str, str], holders: set[str]) -> list[TextEdit]:
    before = set(client.files)
    after = {moves.get(name, name) for name in before}
    importers = holders.union(moves) & before
    edits = (_Importer(client, name, moves, before, after).edits() for name in importers)
    return list({edit.start: edit for found in edits for edit in found}.values())


class _Importer:
    def __init__(
        self, client: Client, path: str, moves: Mapping[str, str], before: set[str], after: set[str]
    ) -> None:
        self._client, self._path, self._lines = client, path, client.lines(path)
        self._moves, self._before, self._after = moves, before, after
        self._nodes = list(ast.walk(parsed("\n".join(self._lines)) or ast.Module([], [])))

    def edits(self) -> Iterator[TextEdit]:
        """Of two that start at one place, the later counts."""
        for node in reversed(self._nodes):
            if isinstance(node, ast.ImportFrom):
                yield from self._from_import(node)
            elif isinstance(node, ast.Attribute):
                yield from self._respelt(node, ast.unparse(node))
            elif isinstance(node, ast.Import):
                for alias in node.names:
                    yield from self._plain_import(alias)

    def _plain_import(self, alias: ast.alias) -> Iterator[TextEdit]:
        """Without `as`, each use spells the module's full name too."""
        for edit in self._respelt(alias, alias.name):
            yield edit
            if not alias.asname:
                yield from self._uses(alias.name, edit.text)

    def _respelt(self, node: ast.expr | ast.alias, module: str) -> Iterator[TextEdit]:
        """Where a module goes by its full name."""
        stems = {*re.split(r"\W", " ".join(self._moves))}
        start = self._place(node.lineno, node.col_offset)
        if module.rpartition(".")[2] in stems and (new := self._moved(start, module, module)):
            yield TextEdit(start, _after(start, module), new)

    def _uses(self, name: str, new: str) -> Iterator[TextEdit]:
        """Not those of a variable of that name, which this file defines."""
        for node in self._nodes:
            if isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) == name:
                start = self._place(node.lineno, node.col_offset)
                if all(target.path != self._path for target in self._client.definitions(start)):
                    yield TextEdit(start, _after(start, name), new)

    def _from_import(self, node: ast.ImportFrom) -> Iterator[TextEdit]:
        start, spelt = (
            self._place(node.lineno, node.col_offset),
            "." * node.level + (node.module or ""),
        )
        named_at = start._replace(column=self._lines[start.line - 1].find(spelt, start.column + 4))
        absolute = self._absolute(node)
        origin = (node.module and self._moved(named_at, spelt, absolute)) or absolute
        entries: dict[str, list[str]] = {}
        for alias in node.names:
            place = self._place(alias.lineno, alias.col_offset)
            moved = self._moved(place, alias.name, f"{absolute}.{alias.name}")
            package, _, name = (moved or f"{origin}.{alias.name}").rpartition(".")
            bound = alias.asname
            if name != alias.name and not bound and any(spellings(self._path, self._lines, name)):
                bound = alias.name  # the new name is taken here
            elif name != alias.name and not bound:
                yield from self._uses(alias.name, name)
            entries.setdefault(package, []).append(f"{name} as {bound}" if bound else name)
        importer = self._moves.get(self._path, self._path)
        sources = [relative_name(p, importer, self._after) if node.level else p for p in entries]
        if sources[0] and [*entries.values()] == [[*map(ast.unparse, node.names)]]:
            if [*entries] != [absolute] or importer != self._path:
                yield TextEdit(named_at, _after(named_at, spelt), sources[0])
            return
        rows = [
            f"{f'from {source} ' if source else ''}import {', '.join(names)}"
            for source, names in zip(sources, entries.values(), strict=True)
        ]
        end = self._place(node.end_lineno or 0, node.end_col_offset or 0)
        yield TextEdit(start, end, f"\n{' ' * start.column}".join(rows))

    def _moved(self, start: Place, spelt: str, module: str) -> str | None:
        """The new name of the module that is spelt there, if it moves."""
        targets = self._client.definitions(_after(start, spelt[:-1]))
        # A package that imports its own module counts as defining that name.
        in_packages = [
            each for each in targets if each.path.endswith("__init__.py") and each.column
        ]
        for target in targets + [t for each in in_packages for t in self._client.definitions(each)]:
            name = dotted_name(target.path, self._before)
            if target.path in self._moves and target[1:] == (1, 0) and name.endswith(module):
                return dotted_name(self._moves[target.path], self._after)
        return None

    def _absolute(self, node: ast.ImportFrom) -> str:
        package = package_of(self._path, self._before)
        kept = package[: len(package) + 1 - node.level] if node.level else []
        return ".".join(filter(None, [*kept, node.module]))

    def _place(self, line: int, byte: int) -> Place:
        return Place(self._path, line, len(self._lines[line - 1].encode()[:byte].decode()))


def _after(place: Place, text: str) -> Place:
    return place._replace(column=place.column + len(text))
