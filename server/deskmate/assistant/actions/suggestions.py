"""Suggests `/` commands and `@` mentions in a message that is being typed."""

import re

from deskmate.assistant.actions.registry import ActionRegistry
from deskmate.assistant.turn.result import Wire
from deskmate_tools.search.searcher import Searcher

_MOST = 30


class Suggestion(Wire):
    text: str
    """Replaces the message's last word."""
    detail: str


def suggest(typed: str, registry: ActionRegistry, searcher: Searcher | None) -> list[Suggestion]:
    if re.fullmatch(r"/[\w-]*", typed):
        return [
            Suggestion(text=f"/{name}", detail=description)
            for name, description in registry.descriptions.items()
            if name.startswith(typed[1:])
        ]
    mention = re.search(r'(?<!\S)@"?(\S*)\Z', typed[-300:])
    if not mention or not searcher:
        return []
    part, workspace = mention[1].lower(), searcher.workspace
    outside = (f"{w.root.name}/{path}" for w in workspace.neighbours for path in w.listing.paths)
    paths = [path for path in (*workspace.listing.paths, *outside) if part in path.lower()]
    paths.sort(key=lambda path: (not path.rpartition("/")[2].lower().startswith(part), len(path)))
    names = {}
    if len(part) > 1:
        names = searcher.use(lambda index: index.names_starting(mention[1], _MOST // 2))
    found = [Suggestion(text=f"@{name}", detail=path) for name, path in names.items()]
    quoted = (f'"{path}"' if " " in path else path for path in paths[: _MOST - len(found)])
    return [Suggestion(text=f"@{path}", detail="file") for path in quoted] + found
