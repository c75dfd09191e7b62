"""Finds the file that an import means, and what that file offers."""

import posixpath
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from deskmate.edits.modules import python, script
from deskmate.edits.modules.module import Module
from deskmate_tools.syntax import language_of

_USUAL_ROOTS = ("", "src", "lib")
_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(cfg|py)|Pipfile|requirements\S*\.txt|\S+\.lock)$"
)
# A folder of scripts has no manifest, and uses these all the same.
_WIDELY_INSTALLED = frozenset(
    """pytest numpy pandas scipy matplotlib sklearn torch requests httpx aiohttp flask fastapi
    django pydantic sqlalchemy yaml click typer rich tqdm jinja2 dateutil dotenv attr attrs boto3
    redis PIL bs4 hypothesis setuptools typing_extensions""".split()  # noqa: SIM905
)


def family_of(path: str) -> str | None:
    """Files of one family can import each other."""
    language = language_of(path)
    return "script" if language in script.LANGUAGES else language


def read_module(path: str, lines: list[str]) -> Module | None:
    reader = {"python": python.read, "script": script.read}.get(family_of(path) or "")
    return reader(path, lines) if reader else None


class Project:
    """One state of a workspace. `lines_of` gives None for what cannot be read."""

    def __init__(
        self,
        paths: Sequence[str],
        lines_of: Callable[[str], list[str] | None],
        exists: Callable[[str], bool],
        skim: Callable[[str], list[str] | None] | None = None,
    ) -> None:
        """`skim` is a cheaper `lines_of`, for a look at every file."""
        self._skim = skim or lines_of
        self.paths, self._read, self._is_there = paths, lines_of, exists
        self._modules: dict[str, Module | None] = {}
        self.changed: dict[str, list[str]] = {}
        """What a refactoring has put in the place of files, for its caller to propose."""

    def lines_of(self, path: str) -> list[str] | None:
        return self.changed[path] if path in self.changed else self._read(path)

    def skim(self, path: str) -> list[str]:
        return self.changed[path] if path in self.changed else self._skim(path) or []

    def put(self, path: str, lines: list[str]) -> None:
        self.changed[path] = lines
        self._modules.pop(path, None)

    def _exists(self, path: str) -> bool:
        return path in self.changed or self._is_there(path)

    def module(self, path: str) -> Module | None:
        if path not in self._modules:
            lines = self.lines_of(path)
            self._modules[path] = None if lines is None else read_module(path, lines)
        return self._modules[path]

    def holding(self, words: Sequence[str], like: str) -> Iterator[str]:
        """The files of the same family as `like` that have any of the words."""
        family = family_of(like)
        word = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, words))})(?!\w)")
        for path in dict.fromkeys([*self.paths, *self.changed]):
            if family_of(path) == family:
                text = "\n".join(self.skim(path))
                if any(each in text for each in words) and word.search(text):
                    yield path

    def resolve(self, importer: str, module: str) -> str | None:
        """The file, or for a Python package that has no file of its own, the folder."""
        if family_of(importer) == "script":
            found = script.candidates(importer, module) if module.startswith(".") else []
            return next(filter(self._exists, found), None)
        stems = self._stems(importer, module)
        files = (posixpath.normpath(stem + suffix) for stem in stems for suffix in python.SUFFIXES)
        folders = (stem for stem in stems if stem in self._folders)
        return next(filter(self._exists, files), None) or next(folders, None)

    def is_own(self, importer: str, module: str) -> bool:
        """Whether it can only mean a file of this workspace."""
        if family_of(importer) == "script":
            return module.startswith(".") and script.candidates(importer, module)[0][:2] != ".."
        if module.startswith("."):
            return not python.relative_stem(importer, module).startswith("..")
        return self.resolve(importer, module.partition(".")[0]) is not None

    def is_installed(self, importer: str, package: str) -> bool:
        """Whether a top-level Python name is known to come from elsewhere.

        A folder may only share its name, as `alembic/` does. Then its imports have not resolved.
        """
        home = self.resolve(importer, package)
        if package in sys.stdlib_module_names or (home and home not in self._folders):
            return not home
        for path in self.holding([package], like=importer):
            module = self.module(path)
            for each in (
                i
                for i in (module.imports if module else ())
                if i.module.partition(".")[0] == package
            ):
                inner = (
                    f"{package}.{each.names[0]}"
                    if each.module == package and each.names
                    else each.module
                )
                if self.resolve(path, inner) is None:
                    return True
        manifests = (self.lines_of(path) or () for path in self.paths if _MANIFEST.search(path))
        spelt = package.lower().replace("_", "-")
        is_listed = any(
            spelt in line.lower().replace("_", "-") for lines in manifests for line in lines
        )
        return not home and (is_listed or package in _WIDELY_INSTALLED)

    def exports(self, path: str, seen: tuple[str, ...] = ()) -> frozenset[str] | None:
        """None if they are unknown."""
        if path in self._folders:
            return frozenset()
        module = self.module(path)
        if module is None or module.exports is None:
            return None
        names = module.exports
        for spelling in module.passes_on:
            home = self.resolve(path, spelling)
            more = self.exports(home, (*seen, path)) if home and home not in seen else None
            if more is None:
                return None
            names |= more
        return names

    def submodule(self, importer: str, module: str, name: str) -> str | None:
        """What `from module import name` takes, if that is a file."""
        if family_of(importer) != "python":
            return None
        return self.resolve(importer, module + ("" if module.endswith(".") else ".") + name)

    def dotted_name(self, path: str) -> str:
        """A Python file's absolute name."""
        top = posixpath.dirname(path)
        while top and self._exists(f"{top}/__init__.py"):
            top = posixpath.dirname(top)
        if top == posixpath.dirname(path):  # in no package, so it goes by its folders
            top = next((root for root in _USUAL_ROOTS if path.startswith(f"{root}/")), "")
        stem = posixpath.splitext(posixpath.relpath(path, top or "."))[0]
        return stem.removesuffix("/__init__").replace("/", ".")

    def _stems(self, importer: str, module: str) -> list[str]:
        if module.startswith("."):
            return [python.relative_stem(importer, module)]
        top = module.partition(".")[0]
        if top in sys.stdlib_module_names:
            return []
        parts = importer.split("/")[:-1]
        above = ["/".join(parts[:depth]) for depth in range(len(parts), 0, -1)]
        roots = [root for root in above if not self._exists(f"{root}/__init__.py")]
        roots += [*_USUAL_ROOTS, *self._package_roots.get(top, ())]
        return [posixpath.join(root, *module.split(".")) for root in dict.fromkeys(roots)]

    @cached_property
    def _folders(self) -> set[str]:
        """Those that hold Python, at any depth."""
        split = (path.split("/") for path in self.paths if path.endswith(".py"))
        return {"/".join(parts[:n]) or "." for parts in split for n in range(len(parts))}

    @cached_property
    def _package_roots(self) -> dict[str, list[str]]:
        packages = {posixpath.dirname(p) for p in self.paths if p.endswith("/__init__.py")}
        roots: dict[str, list[str]] = {}
        for root, name in sorted(map(posixpath.split, packages)):
            if root not in packages:
                roots.setdefault(name, []).append(root)
        return roots
