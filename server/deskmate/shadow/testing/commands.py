"""Suggests a test command, and narrows one to some tests."""

import contextlib
import json
import posixpath
import re
import shlex
from collections.abc import Sequence

from deskmate.shadow.python_environment import PythonEnvironment
from deskmate_tools.errors import ToolError
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.workspace import Workspace

_MOST_SELECTED = 50
_SELECTABLE = re.compile(r"\w[^\x00-\x1f]{0,300}|\./\w[^\x00-\x1f]{0,300}")
_LAST_WORD = re.compile(r"(?<=\s)[^\s'\"]+$")


def suggested(workspace: Workspace) -> str | None:
    """Always one of a few fixed commands, so that no file's text can get into it."""
    paths = workspace.listing.paths
    tests = [path for path in paths if kind_of(path) == Kind.TEST]
    if python := [path for path in tests if re.search(r"(^|/)test[^/]*\.py$|_test\.py$", path)]:
        environment = PythonEnvironment.of(workspace.root)
        sites = environment.site_packages if environment else ()
        if any((site / "pytest").is_dir() for site in sites):
            return "python3 -m pytest"
        needs_a_start = "tests/__init__.py" not in paths and python[0].startswith("tests/")
        return "python3 -m unittest discover -s tests" if needs_a_start else "python3 -m unittest"
    if "package.json" in paths and _has_test_script(workspace):
        return "npm test"
    if "go.mod" in paths and tests:
        return "go test ./..."
    return "cargo test" if "Cargo.toml" in paths else None


def narrowed(command: str, select: Sequence[str], workspace: Workspace) -> str:
    """`select` holds files and names, and each stays one word that is no option."""
    if not select:
        return command
    for each in select:
        if not _SELECTABLE.fullmatch(each) or ".." in each.split("/"):
            raise ToolError(f"`select` takes test files or names, and not {each[:80]!r}.")
    if len(select) > _MOST_SELECTED:
        raise ToolError(f"`select` takes at most {_MOST_SELECTED} tests.")
    files = [each for each in select if _is_there(each.partition("::")[0], workspace)]
    names = [each for each in select if each not in files]
    words = set(re.findall(r"[\w.]+", command))
    if "go" in words:
        folders = {posixpath.dirname(f) if f.endswith(".go") else f for f in files}
        command = command.replace(" ./...", "") if files else command
        more = [*(f"./{folder}" for folder in sorted(folders)), *_option("-run", "|", names)]
    elif "pytest" in words:
        command = _without_folders(command, workspace) if files else command
        more = [*files, *_option("-k", " or ", names)]
    elif "unittest" in words:
        command = command.partition(" discover")[0] if files else command
        more = [*files, *(word for name in names for word in ("-k", name))]
    elif "cargo" in words:
        more = names[:1]  # it cannot take files
    elif words & {"npm", "pnpm", "yarn", "vitest", "jest"}:
        command += " --" if "npm" in words and " -- " not in f"{command} " else ""
        more = [*files, *_option("-t", "|", names)]
    else:
        more = list(select)
    return f"{command} {shlex.join(more)}".rstrip()


def belonging_to(changed: Sequence[str], workspace: Workspace) -> list[str]:
    """The test files that are among those, are named after one, or are in its Go package."""
    subjects = {_subject(path) for path in changed}
    subjects |= {posixpath.basename(posixpath.dirname(path)).lower() for path in changed}
    packages = {posixpath.dirname(path) for path in changed if path.endswith(".go")}

    def belongs(test: str) -> bool:
        if test.endswith(".go"):
            return posixpath.dirname(test) in packages
        return test in changed or _subject(test) in subjects

    tests = filter(is_a_test_file, workspace.listing.paths)
    return sorted(filter(belongs, tests), key=lambda test: test not in changed)[:_MOST_SELECTED]


def is_a_test_file(path: str) -> bool:
    return bool(re.search(r"(^|/)test[^/]*\.py$|[._-](test|spec)\.\w+$", path))


def _subject(path: str) -> str:
    stem = posixpath.basename(path).partition(".")[0].lower()
    return stem.removeprefix("test_").removesuffix("_test").strip("_")


def _option(option: str, joint: str, names: Sequence[str]) -> list[str]:
    return [option, joint.join(names)] if names else []


def _without_folders(command: str, workspace: Workspace) -> str:
    """Beside those, pytest would run all that they hold."""
    while (last := _LAST_WORD.search(command)) and (workspace.root / last[0]).is_dir():
        if (rest := command[: last.start()].rstrip()).rpartition(" ")[2].startswith("--"):
            break  # it may be that option's value
        command = rest
    return command


def _is_there(name: str, workspace: Workspace) -> bool:
    with contextlib.suppress(ToolError):
        return workspace.exists(workspace.locate(name))
    return False


def _has_test_script(workspace: Workspace) -> bool:
    with contextlib.suppress(ToolError, ValueError, LookupError, TypeError):
        script = json.loads(workspace.read(workspace.locate("package.json")))["scripts"]["test"]
        return "no test specified" not in script  # as `npm init` writes it
    return False
