"""What no template can tell."""

from deskmate.model.formats.arguments import JsonArguments, TaggedArguments
from deskmate.model.formats.atoms import KEY, NAME
from deskmate.model.formats.calls import CallFormat
from deskmate.model.formats.speech import Speech

_OBJECT = f'{{"name": "{NAME}", "arguments": '

TAUGHT = CallFormat(
    f"<tool_call>[{_OBJECT}", JsonArguments(), "}]</tool_call>", "<tool_call>", (_OBJECT,)
)
"""What SmolLM2 was trained on, and what any model without a format of its own is taught."""

DESCRIBED = CallFormat(f"<tool_call>\n{_OBJECT}", JsonArguments(), "}\n</tool_call>", "<tool_call>")
"""Some templates, such as SmolLM3's, describe this format to the model and never write it."""

CHANNELS = Speech(
    "<|channel|>analysis<|message|>",
    "<|end|><|start|>assistant",
    "<|channel|>final<|message|>",
    "<|return|>",
    other_leads=("<|channel|>commentary<|message|>",),
)
"""gpt-oss may say a few words before a call, in a channel that its template never writes."""

CHANNEL_CALLS = CallFormat(
    f" to=functions.{NAME}<|channel|>commentary json<|message|>",
    JsonArguments(is_spaced_as_usual=False),
    other_heads=tuple(
        f"{head}{kind}<|message|>"
        for channel in ("<|channel|>commentary", "<|channel|>analysis")
        for head in (f"{channel} to=functions.{NAME}", f"to=functions.{NAME}{channel}")
        for kind in (" <|constrain|>json", "<|constrain|>json", " json", " code", "")
    ),
)
"""It also names the tool before or after the channel, though its template has one order."""

UNSEEN = (
    Speech(),
    Speech("<seed:think>", "</seed:think>"),
    Speech("[THINK]", "[/THINK]"),
    Speech("<|channel>thought\n", "<channel|>"),
    CHANNELS,
)
"""What may come from a server that leaves thoughts in the text. Its template is out of sight."""

_TAGGED = TaggedArguments(
    dict.fromkeys(
        ("string", "boolean", "integer", "number", "array", "object"),
        (f"<parameter={KEY}>\n", "\n</parameter>"),
    ),
    "\n",
    "\n</function>",
    sorts_keys=False,
)
LEAKED = (
    CallFormat(_OBJECT, JsonArguments()),
    CHANNEL_CALLS,
    CallFormat(f"<function={NAME}>\n", _TAGGED),
    CallFormat(f"[TOOL_CALLS]{NAME}[ARGS]", JsonArguments()),
    CallFormat(f'{{"name": "{NAME}", "parameters": ', JsonArguments()),
)
"""The calls that a server may leave in the text or in a thought."""
