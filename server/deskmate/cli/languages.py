"""`languages`."""

from collections.abc import Iterator
from pathlib import Path

from deskmate.cli.printing import printable
from deskmate.errors import UsageError
from deskmate.folders import Folders
from deskmate.languages import typescript
from deskmate.languages.servers import UnavailableError, known_servers
from deskmate.settings import load_settings
from deskmate.shadow.python_environment import PythonEnvironment

_CURES = {
    "ty": "It comes with Deskmate, so install that again",
    "TypeScript": "Run `deskmate languages install typescript`",
    "gopls": "Run `go install golang.org/x/tools/gopls@latest`, and put it on PATH",
}


def list_languages(root: Path) -> None:
    for language, state in states(root):
        print(printable(f"{language:<11} {state}"))


def states(root: Path) -> Iterator[tuple[str, str]]:
    """Starts no server."""
    folders = Folders.from_environment()
    for server in known_servers(folders, load_settings(folders.settings)):
        try:
            state = f"{server.title}, at {server.program(root)}"
        except UnavailableError as error:
            cure = _CURES.get(server.title, "Look at its `command` in the settings")
            state = f"{error}." if server.locate() or not server.is_enabled else f"{error}. {cure}."
        else:
            if server.title == "ty":
                environment = PythonEnvironment.of(root)
                state += (
                    f", with the packages of {environment.prefix if environment else 'nothing'}"
                )
        yield server.language, state


def install(name: str) -> None:
    folders = Folders.from_environment()
    if name.lower() not in ("typescript", "javascript"):
        cure = _CURES.get({"python": "ty", "go": "gopls"}.get(name.lower(), ""))
        cure = cure or "Name its server under `languages` in the settings"
        raise UsageError(f"Deskmate installs only `typescript`, and not `{name}`. {cure}.")
    if not typescript.program(folders):
        typescript.install(folders)
    print(printable(f"TypeScript {typescript.VERSION} is at {typescript.program(folders)}."))
