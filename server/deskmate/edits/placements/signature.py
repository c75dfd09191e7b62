"""The reply is a signature, so the body cannot change."""

import re

from deskmate.edits.annotations import annotate
from deskmate.edits.checks import RejectedError
from deskmate.edits.indenting import indent_of
from deskmate.edits.placements.definition import (
    ANNOTATED_LANGUAGES,
    cut_at_byte,
    definition_at,
    header_end,
    outline,
)
from deskmate.edits.placements.placement import Placement
from deskmate.edits.proposal import FileChange
from deskmate.edits.reply import new_text
from deskmate.edits.target import Target
from deskmate.edits.text import Lines
from deskmate.errors import UsageError
from deskmate_tools.syntax import Definition, enclosing


def signature(target: Target) -> Placement:
    definition, source = definition_at(target), target.source
    if (
        target.language not in ANNOTATED_LANGUAGES
        or not definition.is_function
        or not definition.body
    ):
        raise UsageError("Types can be added to a Python or TypeScript function.")
    is_python = target.language == "python"
    start = definition.node.start_point.row if is_python else definition.head - 1
    row, column = header_end(definition) if is_python else definition.body.start_point
    last, rest = cut_at_byte(source.lines[row], column)
    header = "\n".join([*source.lines[start:row], last])
    indent = indent_of(header)

    def place(reply: str) -> FileChange:
        if is_python:
            body = "\n".join([rest, *source.lines[row + 1 : definition.end_line]])
            later = re.findall(r"(?m)^class (\w+)", "\n".join(source.lines[start:]))
            later += definition.owner.split(".")
            new = indent + annotate(header.lstrip(), body, reply, later) + rest
        else:
            new = indent + _typescript_header(source.name, header, reply, definition) + rest
        return FileChange(source, (Lines(start, row + 1, tuple(new.split("\n"))),))

    opening = header.strip().partition("(")[0] + "("
    options = {"reply_start": opening, "reply_end": ":\n" if is_python else "{\n"}
    return Placement(outline(target, definition), place, options)


def _typescript_header(name: str, header: str, reply: str, definition: Definition) -> str:
    """The reply's signature, if it is the old one with only types added."""
    text = "\n".join(new_text(reply, [])).strip()
    for end in re.finditer(r"(?<==>)|\s*(\{|;?\s*$)", text):
        new = text[: end.start()] + header[len(header.rstrip()) :]
        wrapped = (
            f"class Owner {{\n{new}{{}}\n}}"
            if definition.node.type == "method_definition"
            else f"{new}{{}}"
        )
        row = 2 if wrapped.startswith("class Owner") else 1
        found = enclosing(name, wrapped.split("\n"), row, row)
        ends_there = found and found.body and found.body.text == b"{}"
        if found and ends_there and found.is_function and not found.node.has_error:
            old = iter(re.findall(r"\w+|\S", new))
            if all(token in old for token in re.findall(r"\w+|\S", header)) and _names(
                found
            ) == _names(definition):
                return new
    raise RejectedError("it is not the same signature with types added")


def _names(definition: Definition) -> list[bytes | None]:
    """Each parameter's name and default."""
    parameters = definition.parameters
    if parameters and parameters.type == "identifier":
        return [parameters.text, None]
    each = parameters.named_children if parameters else []
    parts = (p.child_by_field_name(field) for p in each for field in ("pattern", "value"))
    return [part.text if part else None for part in parts]
