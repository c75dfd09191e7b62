"""Runs of lines in real packages, which are taken out and then typed again."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.sources import npm_release, source_release
from deskmate_tools.search.imports import Modules, imports_in
from deskmate_tools.syntax import definitions, language_of, parse

PACKAGES = {
    "test": (
        ("h11==0.14.0", "h11/*.py"),
        ("commander@12.1.0", "lib/*.js"),
        ("redux@5.0.1", "src/*.ts"),
    ),
    "tuning": (
        ("sqlparse==0.5.1", "sqlparse/*.py"),
        ("picomatch@4.0.2", "lib/*.js"),
        ("immer@10.1.1", "src/core/*.ts"),
    ),
}
_NO_CODE = re.compile(r"""\s*($|#|//|/?\*|"{3})""")
_FILES = 2


@dataclass(frozen=True)
class Case:
    root: Path
    path: str
    above: list[str]
    lines: list[str]
    below: list[str]
    viewed: list[str]
    """Other files that the person has just looked at: those that this one imports, if any."""

    @property
    def language(self) -> str:
        return language_of(self.path) or ""


def cases(which: str, in_a_file: int, length: int) -> Iterator[Case]:
    for pin, pattern in PACKAGES[which]:
        root, draw = (source_release if "==" in pin else npm_release)(pin), random.Random(pin)
        paths = sorted(file.relative_to(root).as_posix() for file in root.glob(pattern))
        texts = {path: (root / path).read_text("utf-8") for path in paths}
        starts = {path: _starts(path, texts[path].splitlines(), length) for path in paths}
        for path in draw.sample([p for p in paths if len(starts[p]) >= in_a_file], _FILES):
            names = imports_in(path, texts[path])
            imported = [found for name in names for found in Modules(paths).named(name)]
            viewed = [other for other in dict.fromkeys([*imported, *paths]) if other != path][:2]
            lines = texts[path].splitlines()
            for row in sorted(draw.sample(starts[path], in_a_file)):
                parts = lines[:row], lines[row : row + length], lines[row + length :]
                yield Case(root, path, *parts, viewed)


def _starts(path: str, lines: list[str], length: int) -> list[int]:
    """Of runs of code inside functions, which do not overlap."""
    tree, found = parse(language_of(path) or "", lines), list[int]()

    def is_code(row: int) -> bool:
        point = row, len(lines[row]) - len(lines[row].lstrip())
        node = tree.root_node.descendant_for_point_range(point, point)
        return not _NO_CODE.match(lines[row]) and node is not None and "content" not in node.type

    for function in (each for each in definitions(tree) if each.is_function):
        for row in range(function.head, function.end_line - length + 1):
            is_free = not found or row >= found[-1] + length
            if is_free and all(map(is_code, range(row, row + length))):
                found.append(row)
    return found
