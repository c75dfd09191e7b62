"""The reply is the new text of the target."""

from deskmate.assistant.placements.placement import Placement, with_imports
from deskmate.assistant.targets import Target
from deskmate.edits import python
from deskmate.edits.checks import RejectedError
from deskmate.edits.layout import dedented, fitted, indent_of
from deskmate.edits.proposal import FileChange
from deskmate.edits.reply import fence_for, new_text, without_demonstration
from deskmate.edits.text import Lines
from deskmate_tools.search.chunks import PROSE


def rewrite(target: Target) -> Placement:
    source, old = target.source, target.lines
    fence = fence_for("\n".join(old))

    def place(reply: str) -> FileChange:
        new = new_text(reply, target.selected, is_prose=source.name.endswith(PROSE))
        imports: list[str] = []
        if not reply.strip():
            raise RejectedError("the reply is empty")
        if target.before or target.after:
            new = _within_line(target, "\n".join(new)).split("\n")
        else:
            if target.definition:
                new = without_demonstration(new, dedented(old))
            if python.is_python(source.name) and target.definition:
                imports, new = python.take_imports(new, old)
            new = fitted(new, old, source.lines)
        change = Lines(target.first - 1, target.last, tuple(new))
        return with_imports(source, [change], imports, also=target.problems())

    options = {"reply_start": f"{fence}{target.language}\n", "reply_end": f"\n{fence}"}
    return Placement(target.fenced(), place, options)


def _within_line(target: Target, new: str) -> str:
    before, after = target.before, target.after
    if (
        new.strip().startswith(before.strip())
        and new.strip().endswith(after.strip())
        and before.strip()
    ):
        return indent_of(before) + new.lstrip()  # the model gave the whole line
    return before + new + after
