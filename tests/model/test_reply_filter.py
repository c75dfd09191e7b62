import pytest

from deskmate.model.reply_filter import ReplyFilter

CALL = '{"name": "grep", "arguments": {"pattern": "x"}}'


@pytest.mark.parametrize("size", [1, 3, 1000])
@pytest.mark.parametrize(
    ("reply", "shown", "is_call"),
    [
        ("<think>\nhm\n</think>\n\nIt is 2.", "It is 2.", False),
        ("<think>never closed", "", False),
        (f"Let me look.\n<tool_call>{CALL}</tool_call>", "Let me look.", True),
        ('<tool_call>{"name": "gr', "", True),
        (f"Sure:\n```json\n{CALL}\n```", "Sure:", True),
        (f"[{CALL}]", "", True),
        ("<function=grep>", "", True),
        ('Use {"name": "Ada"} or a < b: <', 'Use {"name": "Ada"} or a < b: <', False),
        ('{"name": "grep", "version": 1}', '{"name": "grep", "version": 1}', False),
        ("The `<tool_call>` tag.", "The `<tool_call>` tag.", False),
        ("    indented\n```py\nx\n```\n", "    indented\n```py\nx\n```\n", False),
    ],
)
def test_markup_is_never_shown(reply, shown, is_call, size):
    sieve = ReplyFilter(["grep"])
    pieces = [sieve.feed(reply[start : start + size]) for start in range(0, len(reply), size)]
    assert ("".join(pieces) + sieve.flush(), bool(sieve.markup)) == (shown, is_call)


@pytest.mark.parametrize(
    ("reply", "call"), [(CALL, CALL), (f"So:<tool_call>{CALL}", CALL), (f"For example {CALL}", "")]
)
def test_a_call_without_its_tag_counts_only_as_the_whole_reply(reply, call):
    sieve = ReplyFilter(["grep"])
    sieve.feed(reply)
    assert sieve.call_text == call
