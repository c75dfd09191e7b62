import pytest
import regex

from deskmate.model.formats.known import CHANNELS, DESCRIBED, UNSEEN
from deskmate.model.formats.speech import Speech
from deskmate.model.reply_filter import ReplyFilter

CALL = '{"name": "grep", "arguments": {"pattern": "x"}}'
sizes = pytest.mark.parametrize("size", [1, 3, 1000])


def parted(sieve, reply, size):
    text = thought = ""
    pieces = [sieve.feed(reply[start : start + size]) for start in range(0, len(reply), size)]
    for said in [*pieces, sieve.flush()]:
        text = said.text if said.withdraws_text else text + said.text
        thought += said.thought
    return text, thought


@sizes
@pytest.mark.parametrize(
    ("reply", "shown", "is_call"),
    [
        (f"Let me look.\n<tool_call>{CALL}</tool_call>", "Let me look.", True),
        ('<tool_call>{"name": "gr', "", True),
        (f"Sure:\n```json\n{CALL}\n```", "Sure:", True),
        (f"[{CALL}]", "", True),
        ("<function=grep>", "", True),
        ("[TOOL_CALLS]grep[ARGS]{}", "", True),
        ("<|channel|>commentary to=functions.grep<|message|>{}", "", True),
        ('Use {"name": "Ada"} or a < b: <', 'Use {"name": "Ada"} or a < b: <', False),
        ('{"name": "grep", "version": 1}', '{"name": "grep", "version": 1}', False),
        ("The `<tool_call>` tag.", "The `<tool_call>` tag.", False),
        ("    indented\n```py\nx\n```\n", "    indented\n```py\nx\n```\n", False),
    ],
)
def test_markup_is_never_shown(reply, shown, is_call, size):
    sieve = ReplyFilter(UNSEEN, ["grep"])
    assert (parted(sieve, reply, size), bool(sieve.markup)) == ((shown, ""), is_call)


@sizes
@pytest.mark.parametrize(
    "reply",
    [
        "<think>\nHm.\n</think>\n\nIt is 2.",
        "Hm.\n</think>\n\nIt is 2.",
        "Hm.</think>It is 2.",
        "<seed:think>Hm.</seed:think>It is 2.",
        "[THINK]Hm.[/THINK]It is 2.",
        "<|channel>thought\nHm.\n<channel|>It is 2.",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
        "<|channel|>final<|message|>It is 2.<|return|>",
    ],
)
def test_a_thought_is_kept_apart_from_the_answer(reply, size):
    assert parted(ReplyFilter(UNSEEN, ["grep"]), reply, size) == ("It is 2.", "Hm.")


@sizes
@pytest.mark.parametrize(
    "reply",
    [
        "It ends with `</think>`.",
        '```py\nEND = "</think>"\nx.split(\n</think>\n```',
        "To strip it, match \\s*</think> in the reply.",
        "Wrap it in <think>like this</think> and go on.",
    ],
)
def test_an_answer_may_be_about_the_markers(reply, size):
    assert parted(ReplyFilter(UNSEEN, []), reply, size) == (reply, "")


def test_a_closing_tag_on_its_own_line_ends_a_thought_with_a_stray_backtick():
    assert parted(ReplyFilter(UNSEEN, []), "A `b.\n</think>\n\nIt is.", 3) == ("It is.", "A `b.")


@pytest.mark.parametrize("filler", [" ", "\n", "[ ", "[", "{ ", "```", "<", "`</think>`"])
@pytest.mark.parametrize("start", ["", "Total:", "Total: [", "<think>"])
def test_the_text_that_is_searched_does_not_grow_with_the_reply(monkeypatch, start, filler):
    lengths, search = [], regex.search
    monkeypatch.setattr(
        regex,
        "search",
        lambda p, text, **more: lengths.append(len(text)) or search(p, text, **more),
    )
    text, thought = parted(ReplyFilter(UNSEEN, ["grep"]), f"{start}{filler * 300}end", 2)
    assert (text or thought).endswith("end")
    assert max(lengths) < 100 or start + filler.strip() == ""


def test_a_thought_that_never_ends_is_no_answer():
    assert parted(ReplyFilter([Speech()], []), "<think>and so on", 3) == ("", "and so on")


@sizes
def test_words_before_a_call_in_a_channel_are_text(size):
    sieve = ReplyFilter([CHANNELS], ["grep"])
    reply = (
        "<|channel|>commentary<|message|>I will look.<|end|><|start|>assistant"
        "<|channel|>commentary to=functions.grep<|message|>{}"
    )
    assert parted(sieve, reply, size) == ("I will look.", "")
    assert sieve.is_call_meant


@pytest.mark.parametrize(
    ("reply", "is_meant"),
    [(CALL, True), (f"So:<tool_call>{CALL}", True), (f"For example {CALL}", False)],
)
def test_a_call_without_its_tag_counts_only_as_the_whole_reply(reply, is_meant):
    tools = [{"function": {"name": "grep"}}]
    sieve = ReplyFilter([Speech()], ["grep"], DESCRIBED.trigger(tools))
    sieve.feed(reply)
    assert sieve.is_call_meant == is_meant
