"""Finds the folders that a program needs beyond the system's, without opening up a home folder."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from deskmate_tools.secrets import is_secret

USUAL_PROGRAMS = ("python3", "python", "node", "npm", "go", "cargo")

# What the folder above `bin` holds if it is a toolchain's own.
_MARKS = ("lib/python3*", "lib/node_modules", "pkg/tool", "conda-meta", "pyvenv.cfg", "lib/jvm.cfg")
_OF_A_VERSION_MANAGER = ("bin", "libexec", "plugins", "versions", "installs", "version")
_KEPT = ("LANG", "LC_ALL", "TZ", "GOPATH", "GOMODCACHE", "GOROOT", "CARGO_HOME", "RUSTUP_HOME")


def folders_for(programs: Iterable[str], path: str) -> list[Path]:
    """Each is a name on that PATH, or an absolute path."""
    found = (shutil.which(program, path=path) for program in programs)
    files = {link for program in filter(None, found) for link in _links_from(Path(program))}
    return sorted({folder for file in files for folder in _needed_by(file) if folder.exists()})


def environment() -> dict[str, str]:
    """The few variables that a toolchain is found by. Any other could hold a secret."""
    kept = {name: os.environ[name] for name in _KEPT if name in os.environ}
    path = os.pathsep.join(folder for folder in os.get_exec_path() if Path(folder).is_absolute())
    return {"LANG": "C.UTF-8", **kept, "PATH": path, "HOME": str(Path.home())}


def build_caches(cache: Path) -> Mapping[str, str]:
    return {"GOCACHE": str(cache / "go"), "CARGO_TARGET_DIR": str(cache / "cargo")}


def secrets_among(readable: Iterable[Path]) -> Iterator[Path]:
    """An editable install may be a whole project, with its `.env`."""
    for folder in filter(Path.is_dir, readable):
        for entry in folder.iterdir():
            is_a_package = entry.is_dir() and not entry.name.startswith(".")
            is_hidden = entry.name == ".git" or is_secret(Path(entry.name))
            if is_hidden and not (is_a_package or entry.is_symlink()):
                yield entry


def _links_from(file: Path) -> Iterator[Path]:
    yield file.resolve()
    while file.is_symlink():  # `which` has found that it leads somewhere
        yield file
        file = Path(os.path.normpath(file.parent / file.readlink()))
    yield file


def _needed_by(file: Path) -> list[Path]:
    prefix, home = file.parent.parent, Path.home()
    if prefix.name == ".cargo" or str(prefix) == os.environ.get("CARGO_HOME"):
        toolchains = Path(os.environ.get("RUSTUP_HOME") or home / ".rustup")
        return [file.parent, prefix / "registry", prefix / "git", toolchains]
    if file.parent.name == "shims":
        return [file.parent, *(prefix / name for name in _OF_A_VERSION_MANAGER)]
    if file.parent.name == "bin" and any(any(prefix.glob(mark)) for mark in _MARKS):
        is_shared = home.is_relative_to(prefix) or prefix == home / ".local"
        return [file.parent, prefix / "lib"] if is_shared else [prefix]
    return [] if file.is_symlink() and file.is_relative_to("/usr") else [file]


def is_the_workspaces(path: str, root: Path) -> bool:
    """A home folder holds the user's own programs, even when it is opened as a workspace."""
    is_inside = Path(path).resolve().is_relative_to(root) and not Path.home().is_relative_to(root)
    return is_inside or not Path(path).is_absolute()
