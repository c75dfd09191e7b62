"""What Deskmate can do with a GGUF or a template, and why not."""

from dataclasses import dataclass
from pathlib import Path

from deskmate.engine.client import inspect_gguf
from deskmate.engine.messages import ChatFormat
from deskmate.errors import DeskmateError, UsageError
from deskmate.model.formats.learning import Format
from deskmate.model.template import ChatTemplate
from deskmate.model_store.gguf_file import check_chat_gguf, check_gguf


@dataclass(frozen=True)
class Finding:
    is_usable: bool
    reason: str


def check(file: Path) -> dict[str, Finding]:
    """For `chat`, `tools`, `reasoning` and `infill`."""
    if is_template := file.suffix in (".jinja", ".j2", ".jinja2"):
        chat = ChatFormat(_text_of(file), "<s>", "</s>", ())
        infill = Finding(False, "That depends on a model's vocabulary, and this is a template.")
    else:
        check_gguf(file)
        chat, can_fill = inspect_gguf(file)
        has = "has" if can_fill else "has no"
        infill = Finding(can_fill, f"Its vocabulary {has} fill-in-the-middle tokens.")
    try:
        if not is_template:
            check_chat_gguf(file)
        form = ChatTemplate(chat).format
    except DeskmateError as error:
        cannot = Finding(False, "It cannot chat.")
        chatting = Finding(False, str(error))
        return {"chat": chatting, "tools": cannot, "reasoning": cannot, "infill": infill}
    chatting = Finding(True, "Its template renders a chat.")
    return {"chat": chatting, "tools": _tools(form), "reasoning": _thoughts(form), "infill": infill}


def _tools(form: Format) -> Finding:
    if form.why_taught:
        return Finding(
            False,
            f"{form.why_taught.capitalize()}. It is taught a plain format, and answers under the "
            "`guided` profile. For `agent`, choose a model that was trained for tools.",
        )
    example = " ".join(form.calls.spell("grep", {"pattern": "x"}).split())
    return Finding(True, f"It writes a call as {example}")


def _thoughts(form: Format) -> Finding:
    if not form.can_think:
        return Finding(False, "Its template gives the model no turn to think.")
    opening, closing = (" ".join(m.split()) for m in (form.speech.opening, form.speech.closing))
    return Finding(True, f"Its thoughts stand between {opening} and {closing}")


def _text_of(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"{file} cannot be read as UTF-8 text: {error}.") from None
