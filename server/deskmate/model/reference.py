"""A model on the hub: `owner/repo`, `owner/repo:QUANT` or `owner/repo/file.gguf`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

_REFERENCE = re.compile(
    r"(?:hf:(?://)?|(?:https://)?(?:hf|huggingface)\.co/)?(?P<repo>\w[\w.-]*/\w[\w.-]*)"
    r"(?::(?P<quant>\w+)|/(?:(?:resolve|blob)/main/)?(?P<file>(?:\w[\w.-]*/)*\w[\w.-]*\.gguf))?"
)
_PART = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")
_PREFERRED = ("Q4_K_M", "Q4_0", "Q8_0")


@dataclass(frozen=True)
class Reference:
    repo: str
    quant: str | None = None
    file: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self | None:
        match = _REFERENCE.fullmatch(text)
        if not match or match["repo"].endswith(".gguf"):
            return None
        return cls(match["repo"], match["quant"] and match["quant"].upper(), match["file"])

    def folder(self, models: Path) -> Path:
        return models / self.repo.replace("/", "--")

    def select(self, names: Iterable[str]) -> list[str]:
        """The GGUF that is meant among these files: all of its parts, the first one first."""
        ggufs = sorted((n for n in names if is_chat_gguf(n)), key=lambda n: (len(n), n))
        if self.file:
            meant = [name for name in ggufs if Path(name).name == Path(self.file).name]
        else:
            quants = [self.quant] if self.quant else [*_PREFERRED, ""]
            meant = [n for q in quants for n in ggufs if _whole(n).upper().endswith(f"{q}.GGUF")]
        return [name for name in ggufs if meant and _whole(name) == _whole(meant[0])]


def is_chat_gguf(name: str) -> bool:
    return name.endswith(".gguf") and "mmproj" not in name and "imatrix" not in name


def _whole(name: str) -> str:
    return _PART.sub("", name)
