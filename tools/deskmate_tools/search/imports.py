"""Which files a file imports. One rough rule serves all languages: a name is the end of a path."""

import posixpath
import re
from collections.abc import Iterable

_FROM = re.compile(r"^[ \t]*from ([\w.]+) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)
_NAMED = re.compile(
    r"^[ \t]*(?:pub )?(?:import(?: static)?|use|using|mod) ([\w.:\\]+)(?=[;:,{]| as |[ \r]*$)", re.M
)
_QUOTED = re.compile(
    r"""(?:\b(?:from|import|require|require_relative|source)|#include)[ (]*["'<]([\w./@-]+)["'>]"""
)
_FOLDER_FILES = ("__init__", "index", "mod", "init")
_MOST_NAMESAKES = 3


def module_of(path: str) -> str:
    """A path as imports spell it: no suffix, and a folder's own file under the folder's name."""
    stem = posixpath.splitext(path)[0]
    folder, _, name = stem.rpartition("/")
    return folder if name in _FOLDER_FILES and folder else stem


def imports_in(path: str, text: str) -> list[str]:
    folder, found = posixpath.dirname(path), []
    for module, wrapped, plain in _FROM.findall(text):
        name = module.lstrip(".")
        ups = len(module) - len(name)
        start = posixpath.join(folder, *[".."] * (ups - 1)) if ups else ""
        base = posixpath.join(start, name.replace(".", "/"))
        members = re.findall(r"\b[a-z_]+\b", wrapped or plain.partition("#")[0])
        found += [base, *(posixpath.join(base, member) for member in members[:20])]
    for dotted in _NAMED.findall(text):
        name = re.sub(r"[.:\\]+", "/", dotted).strip("/").removeprefix("crate/")
        found += [name, posixpath.dirname(name)] if "::" in dotted else [name]
    for name in _QUOTED.findall(text):
        if path.endswith(".lua"):
            name = name.replace(".", "/")
        found.append(module_of(posixpath.join(folder, name) if name[0] == "." else name))
    return list(dict.fromkeys(posixpath.normpath(name) for name in found if name))


class Modules:
    """Finds the files that a name may mean."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_last: dict[str, list[tuple[str, str]]] = {}
        for path in paths:
            module = module_of(path)
            self._by_last.setdefault(module.rpartition("/")[2], []).append((f"/{module}", path))

    def named(self, name: str) -> list[str]:
        """None, if it may mean many."""
        namesakes = self._by_last.get(name.rpartition("/")[2], ())
        found = [path for module, path in namesakes if module.endswith(f"/{name}")]
        return found if len(found) <= _MOST_NAMESAKES else []
