"""Has the model write one narrow edit, and puts it in the working copy with its imports."""

import asyncio
from dataclasses import replace

from deskmate.assistant.actions.editing import Edit
from deskmate.assistant.guided.changing.places import Places
from deskmate.assistant.proposals.reply_checks import without_guessed_imports
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.edits.checks import RejectedError
from deskmate.edits.layout import dedented
from deskmate.edits.members import members, without_members
from deskmate.edits.proposal import FileChange
from deskmate.edits.reply import fenced, new_text
from deskmate.edits.text import lines_of
from deskmate.errors import PromptTooLongError, UsageError
from deskmate_tools.search.terms import words
from deskmate_tools.spans import Observation


async def write(edit: Edit, places: Places, files: WorkingFiles) -> FileChange:
    """Raises RejectedError."""
    target, log, place = edit.target, edit.model.log, edit.placement.place
    path, own_name = target.source.name, target.definition.name if target.definition else ""

    def placed(reply: str) -> FileChange:
        reply = without_guessed_imports(files.code, reply, target)
        if target.definition and edit.action.header.place == "rewrite":
            # Told of other definitions, the model writes those too.
            known = {*words(" ".join(target.source.lines)), *words(edit.instruction)} - {own_name}
            others = {name for name in known & {*words(reply)} if places.named(name)}
            others -= {each.name for each in members(path, dedented(target.lines))}
            reply = fenced(
                "\n".join(without_members(path, new_text(reply, target.selected), others))
            )
        return place(reply)

    placement = replace(edit.placement, place=placed)
    step = log.begin_step(edit.action.name.lstrip("_"), {"path": path, "line": target.first})
    try:
        change = await replace(edit, placement=placement).attempt()
    except (RejectedError, PromptTooLongError, UsageError) as error:
        log.end_step(step, Observation(f"Not changed, because {error}."))
        raise error if isinstance(error, RejectedError) else RejectedError(str(error)) from None
    await asyncio.to_thread(files.write, change.source.name, lines_of(change.result))
    log.end_step(step, Observation(change.diff()))
    return change
