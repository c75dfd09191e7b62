"""Lists code actions. They carry commands and never edits, since editors apply those unchecked."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from lsprotocol import types

from deskmate.assistant.actions import commands
from deskmate.assistant.offers import Place, offers
from deskmate.lsp.documents import Documents, path_of
from deskmate_tools.hidden import is_secret

RUN, RESOLVE = "deskmate.run", "deskmate.resolve"
KINDS = ("quickfix", "refactor.rewrite", "refactor")

_MOST_DIAGNOSTICS = 3


def list_actions(documents: Documents, params: types.CodeActionParams) -> list[types.CodeAction]:
    uri, where, context = params.text_document.uri, params.range, params.context
    document, path = documents.get(uri), path_of(uri) or PurePosixPath(uri)
    if document is None or is_secret(path):
        return []
    # A block cursor selects one character, and an editor may widen a cursor to a diagnostic.
    is_cursor = (
        where.start.line == where.end.line and where.end.character - where.start.character <= 1
    )
    selected = not is_cursor and all(where != found.range for found in context.diagnostics)
    first = where.start.line + 1
    last = max(where.end.line + bool(where.end.character), first)
    asked = context.trigger_kind == types.CodeActionTriggerKind.Invoked
    place = Place(
        path.name, document.lines, first, last, selected, bool(context.diagnostics), asked
    )

    def action(
        title: str, kind: str, name: str, about: types.Diagnostic | None = None
    ) -> types.CodeAction:
        at = about.range.start if about else where.start
        request: dict[str, Any] = {
            "text": f"/{name}",
            "textDocument": {"uri": uri},
            "range": where if selected and not about else types.Range(at, at),
            "diagnostics": [about] if about else [],
        }
        command = types.Command(title, RUN, arguments=[request])
        return types.CodeAction(
            f"Deskmate: {title}", kind, [about] if about else None, command=command
        )

    found = []
    for each in offers(place):
        if each.offered != "diagnostic":
            kind = "refactor.rewrite" if each.yields == "edit" else "refactor"
            found.append(action(each.description, kind, each.name))
            continue
        for diagnostic in context.diagnostics[:_MOST_DIAGNOSTICS]:
            problem = diagnostic.message.partition("\n")[0][:60]
            found.append(
                action(f"{each.description} “{problem}”", "quickfix", each.name, diagnostic)
            )
            found.append(action(f"Explain “{problem}”", "quickfix", "explain", diagnostic))
    return found


def warm_up() -> None:
    """Reads the prompt files, so that the first menu is as quick as the rest."""
    commands()


def wanted(action: types.CodeAction, only: Sequence[str] | None) -> bool:
    return not only or any(kind == "" or f"{action.kind}.".startswith(f"{kind}.") for kind in only)
