"""Finds a project's Python environment without running it, and makes one that stands in for it."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from deskmate.shadow.tree import Shadow
from deskmate_tools.hidden import HiddenPaths
from deskmate_tools.repository import repository_top

_SITE_PACKAGES = (
    "lib/python3*/site-packages",
    "Lib/site-packages",
    "local/lib/python3*/dist-packages",
    "lib/python3/dist-packages",
)
_VERSION = re.compile(r"(?:python|version(?:_info)? *= *)(3\.\d+)")
_MAPPED = re.compile(r"'[\w.]+': '([^']+)'")
_FALLBACK_VERSION = "3.13"


@dataclass(frozen=True)
class PythonEnvironment:
    prefix: Path
    site_packages: tuple[Path, ...]

    @classmethod
    def of(cls, root: Path) -> Self | None:
        """The project's own, else the active one, else that of the `python` on PATH."""
        hidden = HiddenPaths(root, ())
        for prefix in _prefixes(root):
            found = [
                folder.resolve() for pattern in _SITE_PACKAGES for folder in prefix.glob(pattern)
            ]
            found = [folder for folder in found if folder.name.endswith("-packages")]
            inside = [each.relative_to(root) for each in found if each.is_relative_to(root)]
            if found and not any(hidden.reason(each.as_posix(), is_folder=True) for each in inside):
                return cls(prefix, tuple(dict.fromkeys(found)))
        return None

    @property
    def version(self) -> str:
        told = _text(self.prefix / "pyvenv.cfg") + " ".join(map(str, self.site_packages))
        return match[1] if (match := _VERSION.search(told)) else _FALLBACK_VERSION

    @property
    def editable(self) -> list[Path]:
        """The folders from which editable installs are imported."""
        found: list[Path] = []
        for site in self.site_packages:
            for file in sorted(site.glob("*.pth")):
                lines = map(str.strip, _text(file).splitlines())
                found += [site / line for line in lines if line and not line.startswith("import")]
            for file in sorted(site.glob("__editable__*finder.py")):  # as setuptools writes it
                mapping = _text(file).partition("\nMAPPING")[2].partition("\n")[0]
                found += [Path(package).parent for package in _MAPPED.findall(mapping)]
        return [folder.resolve() for folder in found if os.path.isdir(folder)]  # noqa: PTH112

    def stand_in(self, root: Path, shadow: Shadow) -> Path:
        """An editable install leads back to the workspace, where it would hide what is broken."""
        prefix = shadow.home / "python"
        site = prefix / (
            "Lib/site-packages" if os.name == "nt" else f"lib/python{self.version}/site-packages"
        )
        shutil.rmtree(prefix, ignore_errors=True)
        site.mkdir(parents=True)
        (prefix / "pyvenv.cfg").write_text(f"home = {prefix}\nversion = {self.version}\n", "utf-8")
        folders = list(self.site_packages)
        for folder in self.editable:
            is_own = folder.is_relative_to(root) and not folder.is_relative_to(self.prefix)
            folders.append(shadow.root / folder.relative_to(root) if is_own else folder)
        (site / "deskmate.pth").write_text("".join(f"{each}\n" for each in folders), "utf-8")
        return prefix


def _prefixes(root: Path) -> Iterator[Path]:
    top = repository_top(root)
    for folder in [root, *(above for above in root.parents if above.is_relative_to(top))]:
        yield folder / ".venv"
        yield from _environments(folder, "*")
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if active := os.environ.get(variable):
            yield Path(active)
    yield from _environments(root, "*/*")  # as in backend/.venv
    if program := shutil.which("python3") or shutil.which("python"):
        yield from Path(program).parents[:2]


def _environments(folder: Path, pattern: str) -> list[Path]:
    marks = [*folder.glob(f"{pattern}/pyvenv.cfg"), *folder.glob(f"{pattern}/conda-meta")]
    return sorted(mark.parent for mark in marks)


def _text(file: Path) -> str:
    with contextlib.suppress(OSError):
        return file.read_text("utf-8", errors="replace") if file.is_file() else ""
    return ""
