"""A model on the hub: `owner/repo`, `owner/repo:QUANT`, `owner/repo/file.gguf`, or a page's URL."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import parse_qs, unquote

_WORD = r"\w[\w.+-]*"
_REFERENCE = re.compile(
    rf"(?:hf:(?://)?|(?:https?://)?(?:www\.)?(?:hf|huggingface)\.co/)?(?P<repo>{_WORD}/{_WORD})"
    rf"(?::(?P<quant>{_WORD})|/tree/(?P<tree>{_WORD})(?:/(?P<folder>{_WORD}))?"
    rf"|/(?:(?:resolve|blob)/(?P<revision>{_WORD})/)?(?P<file>(?:{_WORD}/)*{_WORD}\.gguf))?/?"
)
_PART = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")
_PREFERRED = ("Q4_K_M", "Q4_0", "Q4_K_XL", "Q4_K_S", "MXFP4", "Q8_0")
# Projectors, calibration data and draft models. A whole model may have MTP inside its name.
_COMPANION = re.compile(
    r"mmproj|imatrix|(^|[-_./])(eagle\d|dflash|dspark|draft)[-_./]|(^|/)mtp[-/]", re.IGNORECASE
)


@dataclass(frozen=True)
class Reference:
    repo: str
    quant: str | None = None
    file: str | None = None
    revision: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self | None:
        path, _, query = text.strip().partition("#")[0].partition("?")
        match = _REFERENCE.fullmatch(unquote(path))
        if not match or match["repo"].endswith(".gguf"):
            return None
        quant = (match["quant"] or match["folder"] or "").upper().removesuffix("LATEST")
        file = match["file"] or next(iter(parse_qs(query).get("show_file_info", ())), None)
        revision = match["revision"] or match["tree"]
        return cls(match["repo"], quant or None, file, None if revision == "main" else revision)

    def folder(self, models: Path) -> Path:
        return models / self.repo.replace("/", "--")

    def select(self, names: Iterable[str]) -> list[str]:
        """The GGUF that is meant among these files: all of its parts, the first one first."""
        ggufs = sorted((n for n in names if is_chat_gguf(n)), key=lambda n: (len(n), n))
        if self.file:
            meant = [name for name in ggufs if name in (self.file, Path(self.file).name)]
            meant += [name for name in ggufs if Path(name).name == self.file]
        else:
            quants = [self.quant] if self.quant else _PREFERRED
            meant = [name for quant in quants for name in ggufs if _is_at(quant, name)]
            meant += [] if self.quant else ggufs
        return [name for name in ggufs if meant and _whole(name) == _whole(meant[0])]


def is_chat_gguf(name: str) -> bool:
    return name.endswith(".gguf") and not _COMPANION.search(name)


def is_later_part(name: str) -> bool:
    return bool(_PART.search(name)) and "-00001-of-" not in name


def _is_at(quant: str, name: str) -> bool:
    return bool(re.search(rf"(^|[-_./]){re.escape(quant)}\.GGUF$", _whole(name).upper()))


def _whole(name: str) -> str:
    return _PART.sub("", name)
