"""Finds the actions: ours, the user's and the workspace's. Files are read anew for each use."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

from deskmate.assistant.actions.format import Action, PromptFileError, parse_action
from deskmate.folders import Folders
from deskmate_tools.errors import ToolError
from deskmate_tools.workspace import Workspace

WORKSPACE_PROMPTS = ".deskmate/prompts"
OWN_COMMANDS = {
    "remember": "Keep a fact for all threads of this workspace",
    "memory": "List the facts",
    "forget": "Remove a fact",
    "context": "Show where the last prompt's tokens went",
    "trace": "Show the last turn's route, prompts, steps and timings",
}
"""They are about Deskmate itself, and have no prompt."""


@dataclass(frozen=True)
class Library:
    actions: dict[str, Action]
    faults: dict[str, str] = field(default_factory=dict)
    """By command name, why a file was left out."""

    @classmethod
    def read(cls, folders: Folders, root: Path | None) -> "Library":
        library = cls({name: each for name, each in built_in().items() if name[0] != "_"})
        for file in _files(folders.prompts):
            library._add(file, None)
        if root and (shared := root / WORKSPACE_PROMPTS).resolve() != folders.prompts.resolve():
            for file in _files(shared):
                library._add(file, Workspace(root, own=folders.own))
        return library

    @property
    def descriptions(self) -> Mapping[str, str]:
        return {name: each.header.description for name, each in self.actions.items()} | OWN_COMMANDS

    def _add(self, file: Path, workspace: Workspace | None) -> None:
        name = command_name(file.stem)
        if name in OWN_COMMANDS or (workspace and name in self.actions):
            self.faults[name] = f"{file} is not used: /{name} exists already. Rename the file."
            return
        try:
            text = (
                workspace.read(workspace.locate(file)) if workspace else file.read_text("utf-8-sig")
            )
            self.actions[name] = _parse(name, text)
        except PromptFileError as error:
            self.faults[name] = f"{file}, {error}."
        except UnicodeDecodeError:
            self.faults[name] = f"{file} is not UTF-8 text. Save it as UTF-8."
        except (ToolError, OSError) as error:
            self.faults[name] = f"A prompt file is not used: {error}"


def command_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "-", unicodedata.normalize("NFC", text).lower())


@cache
def built_in() -> dict[str, Action]:
    """Files whose names start with _ are steps of other actions."""
    return {
        file.stem: parse_action(file.stem, file.read_text("utf-8"), is_built_in=True)
        for file in sorted(Path(__file__).parent.glob("*.md"))
    }


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!._]*.md"))


@lru_cache(maxsize=256)
def _parse(name: str, text: str) -> Action:
    return parse_action(name, text, overrides=built_in().get(name))
