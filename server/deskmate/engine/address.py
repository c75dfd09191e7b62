"""How clients find the engine for a configuration: a few files that only the user can read."""

import hashlib
import json
import os
import sys
from dataclasses import dataclass
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Self

from deskmate import __version__
from deskmate.engine.crashes import Crashes
from deskmate.engine.messages import EngineConfig


def states_folder(engines: Path) -> Path:
    return engines / "states"


@dataclass(frozen=True)
class Address:
    stem: Path

    @classmethod
    def of(cls, folder: Path, config: EngineConfig) -> Self:
        file = Path(config.model).stat()
        # The prefix tells apart installations, which may have been built for different devices.
        identity = (config, file.st_size, file.st_mtime_ns, __version__, sys.prefix)
        return cls(folder / hashlib.sha256(ascii(identity).encode()).hexdigest()[:16])

    @property
    def lock(self) -> Path:
        """Held by the engine for as long as it lives."""
        return self.stem.with_suffix(".lock")

    @property
    def busy(self) -> Path:
        """Held while a chat model works, so that embedding can leave it the machine."""
        return self.stem.with_suffix(".busy")

    @property
    def log(self) -> Path:
        return self.stem.with_suffix(".log")

    @property
    def crashes(self) -> Crashes:
        return Crashes(self.stem.with_suffix(".crashes"))

    @property
    def card(self) -> Path:
        """Names the socket, and holds the key that opens it."""
        return self.stem.with_suffix(".json")

    def publish(self, socket: str, key: bytes) -> None:
        draft = self.stem.with_suffix(".new")
        draft.touch(mode=0o600)
        draft.write_text(json.dumps({"socket": socket, "key": key.hex(), "pid": os.getpid()}))
        draft.replace(self.card)

    def connect(self) -> Connection:
        card = json.loads(self.card.read_text())
        return Client(card["socket"], authkey=bytes.fromhex(card["key"]))
