"""Brings one call up to date. Only its arguments can change, whatever the model replies."""

import asyncio
import contextlib
import re
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from deskmate.assistant.actions.library import built_in
from deskmate.assistant.chain import Chain
from deskmate.assistant.desk import Desk
from deskmate.assistant.editing.arguments import rearranged
from deskmate.assistant.editing.attempts import another_try
from deskmate.assistant.prompts import prompt
from deskmate.edits.checks import RejectedError, UnchangedError, check_syntax
from deskmate_tools.syntax import Definition, language_of, parse, syntax_errors

_TRIES = 2
_OPENING = re.compile(r"(\?\.|(::)?<[^()\n]*>)? *\(")
_TOKEN = re.compile(r"\w+|[^\w\s,]")


@dataclass(frozen=True)
class Call:
    file: str
    before: str
    arguments: str
    """With their parentheses."""
    after: str
    node: Node = field(compare=False)

    @classmethod
    def at(cls, file: str, text: str, offset: int) -> "Call | None":
        """The call whose function's name ends there."""
        if not (opening := _OPENING.match(text, offset)):
            return None
        before = text[: opening.end() - 1]
        start = len(before.encode())
        tree = parse(language_of(file) or "", text.split("\n"))
        token = tree.root_node.descendant_for_byte_range(start, start + 1)
        node = token and token.parent
        if not node or node.has_error or node.start_byte != start:
            return None
        arguments = (node.text or b"").decode()
        return cls(file, before, arguments, text[len(before + arguments) :], node)

    @property
    def text(self) -> str:
        return self.before + self.arguments + self.after


def parameters_of(definition: Definition) -> str:
    node = definition.parameters
    return " ".join((node.text or b"").decode().split()) if node else ""


async def updated(desk: Desk, call: Call, old: Definition, new: Definition, request: str) -> Call:
    """Raises the last try's RejectedError."""
    if arguments := rearranged(language_of(call.file) or "", call.node, old, new, request):
        with contextlib.suppress(RejectedError):
            placed = replace(call, arguments=arguments)
            await asyncio.to_thread(check_syntax, call.file, call.text, placed.text, syntax_errors)
            return placed
    chain, shown = Chain(desk, built_in()["_call"]), new.name + call.arguments
    variables = {
        "selection": shown,
        "instruction": request,
        "definitions": prompt("parameters", old=parameters_of(old), new=parameters_of(new)),
    }
    size = await asyncio.to_thread(desk.model.get_num_tokens, shown)
    options = {"reply_start": f"{new.name}(", "drafts": True, "max_tokens": 2 * size + 60}
    error: RejectedError = UnchangedError()
    for number in range(_TRIES):
        reply = await chain.run(variables, lambda _: None, **options)
        try:
            return await asyncio.to_thread(_placed, str(reply.text), call, old, new)
        except RejectedError as rejection:
            error = rejection
        variables["instruction"] = prompt("retry", instruction=request, error=error)
        options |= another_try(desk, number)
    raise error


def _placed(reply: str, call: Call, old: Definition, new: Definition) -> Call:
    start = re.search(rf"(?<!def )(?<!function )\b{re.escape(new.name)}(?=\()", reply)
    rest = reply[start.end() :] if start else ""
    endings = (replace(call, arguments=rest[: end.end()]) for end in re.finditer(r"\)", rest))
    placed = next((c for c in endings if Call.at(c.file, c.text, len(c.before)) == c), None)
    if placed is None:
        raise RejectedError(f"it is not a call of {new.name}")
    if _TOKEN.findall(placed.arguments) == _TOKEN.findall(call.arguments):
        raise UnchangedError
    only_adds = _holds_in_order(parameters_of(new), parameters_of(old))
    if only_adds and not _holds_in_order(placed.arguments, call.arguments):
        raise RejectedError("it drops or changes an argument that was there")
    check_syntax(call.file, call.text, placed.text, syntax_errors)
    return placed


def _holds_in_order(whole: str, part: str) -> bool:
    tokens = iter(_TOKEN.findall(whole))
    return all(token in tokens for token in _TOKEN.findall(part))
