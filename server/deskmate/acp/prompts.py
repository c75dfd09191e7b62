"""Makes a prompt's blocks into a message as a user of any front would type it."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from urllib.parse import parse_qs, urlsplit

from acp import schema

from deskmate.assistant.context.pasted import with_piped
from deskmate.assistant.turn.request import Focus
from deskmate.errors import UsageError
from deskmate.uris import path_of
from deskmate_tools.secrets import holds_private_key, is_secret

_LINES = re.compile(r"#L(\d{1,9})(?:[:-]L?(\d{1,9}))?$")


@dataclass
class Message:
    root: Path
    words: str = ""
    pasted: list[str] = field(default_factory=list)
    """Attachments that are no files of the workspace."""
    unsaved: dict[Path, str] = field(default_factory=dict)
    selection: Focus | None = None
    notices: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        text = self.words.strip()
        for each in self.pasted:
            text = with_piped(text, each)
        return text

    def attach(self, uri: str, text: str | None) -> None:
        file, lines = _place(uri)
        if file and file.is_relative_to(self.root):
            self._mention(file, lines, text)
        elif is_secret(file or PurePath(urlsplit(uri).path)) or holds_private_key(text or ""):
            self.notices.append(f"{file or uri} looks like a secret, so it is never read.")
        elif text is None:
            self.notices.append(f"{file or uri} is outside the workspace, so it was not read.")
        else:
            self.pasted.append(text)

    def _mention(self, file: Path, lines: tuple[int, int] | None, text: str | None) -> None:
        if lines and not self.selection and self.words.lstrip().startswith("/"):
            self.selection = Focus(file.name, file, lines=lines)  # what the command is about
            return
        if text is not None and not lines:
            self.unsaved[file] = text
        name = file.relative_to(self.root).as_posix()
        mention = f'@"{name}"' if " " in name else f"@{name}"
        mention += "" if lines is None else f":{lines[0]}-{lines[1]}"
        self.words = f"{self.words.removesuffix(' ')} {mention} "


def message_of(blocks: Sequence[object], root: Path) -> Message:
    message = Message(root)
    # A command must come first, and some clients put what is attached before what was typed.
    typed = [block.text for block in blocks if isinstance(block, schema.TextContentBlock)]
    if typed and typed[0].lstrip().startswith("/"):
        first = next(block for block in blocks if isinstance(block, schema.TextContentBlock))
        blocks = [first, *(block for block in blocks if block is not first)]
    for before, block in zip([None, *blocks], blocks, strict=False):
        match block:
            case schema.TextContentBlock(text=text):
                is_apart = isinstance(before, schema.TextContentBlock)
                message.words += f"\n{text}" if is_apart else text.removeprefix(" ")
            case schema.ResourceContentBlock(uri=uri):
                message.attach(uri, None)
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as own):
                message.attach(own.uri, own.text)
            case _:
                raise UsageError("Deskmate reads only text. Take out the image, sound or binary.")
    return message


def _place(uri: str) -> tuple[Path | None, tuple[int, int] | None]:
    """A selection ends in #L3:9 or the like. Zed may name its file in a query."""
    found = _LINES.search(uri)
    ends = sorted([max(int(found[1]), 1), max(int(found[2] or found[1]), 1)]) if found else None
    file = None
    with contextlib.suppress(ValueError, OSError):
        parts = urlsplit(uri[: found.start()] if found else uri, allow_fragments=False)
        named = parse_qs(parts.query).get("path", []) if parts.scheme == "zed" else []
        file = Path(named[0]) if named else path_of(parts.geturl())
        file = file.parent.resolve() / file.name if file else None  # a link keeps its own name
    return file, (ends[0], ends[1]) if ends else None
