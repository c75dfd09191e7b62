import asyncio

import pytest

from deskmate.assistant.threads.history import History
from deskmate.assistant.turn.request import Focus
from deskmate.edits.target import Diagnostic
from deskmate.errors import DeskmateError, PromptTooLongError, UsageError
from tests.support.port_server import FILES, INVOICES, PORT, SERVER, places
from tests.support.turns import chooses, hangs, says
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def files(write):
    write(FILES)


async def test_the_usual_question_costs_one_call_and_is_cited(bench):
    turn = await bench.ask(PORT, says("It listens on 8123."))
    assert "LISTEN_PORT = 8123" in bench.prompt
    assert [step.tool for step in turn.steps] == ["search"]
    assert (turn.ending, places(turn)) == ("answered", [("server.py", 3, 3)])
    assert "".join(bench.heard.of("text")) == turn.answer
    assert [status.state for status in bench.statuses] == ["loading", "busy", "ready"]


@pytest.mark.parametrize("text", ["Hello!", "thanks a lot", "Write a function that adds"])
async def test_a_greeting_costs_one_call_and_no_tool(bench, text):
    await bench.ask(PORT, says("8123."), thread="t")
    turn = await bench.ask(text, chooses("chat"), says("Fine."), thread="t")
    assert (turn.steps, turn.citations) == ([], [])
    assert bench.messages[-1].text.startswith(text)
    assert "Answer" not in bench.messages[-1].text


async def test_a_question_that_sounds_general_gets_the_search_too(bench):
    turn = await bench.ask("What is a server?", says("It listens."))
    assert ([step.tool for step in turn.steps], "start_server" in bench.prompt) == (
        ["search"],
        True,
    )


async def test_the_model_says_what_to_look_for_in_another_language(bench):
    turn = await bench.ask(
        "¿En qué puerto escucha?", chooses("ask listen port"), says("En el 8123.")
    )
    assert ("LISTEN_PORT = 8123" in bench.prompt, places(turn)[0][0]) == (True, "server.py")


async def test_words_that_lead_nowhere_get_the_map_and_no_refusal(bench):
    turn = await bench.ask("Wo werden Rechnungen gedruckt?", says("Nirgends."))
    assert (turn.answer, "list of hats" in bench.prompt) == ("Nirgends.", True)


async def test_a_plain_question_in_everyday_words_gets_the_search(bench, write):
    write({"parse.py": "def read(line):\n    if not line:\n        warn('could not parse line')\n"})
    await bench.ask("What happens when a line can't be understood by anyone?", says("It warns."))
    assert "could not parse line" in bench.prompt


async def test_a_follow_up_to_a_greeting_keeps_the_prompts_start(bench):
    await bench.ask("hello", chooses("chat"), says("Hi."), thread="t")
    [(first, _)] = bench.model.requests
    await bench.ask(PORT, says("8123."), thread="t")
    assert bench.messages[: len(first)] == first


@pytest.mark.parametrize(
    ("text", "choice", "tool", "shown"),
    [
        ("What is 1234 * 5678?", "calculate 1234 * 5678", "calculate", "= 7006652"),
        ("sqrt(16) + 100/4", "calculate sqrt(16) + 100/4", "calculate", "= 29"),
        ("What does server.py import?", "ask import", "read_file", "import os"),
        ("What is this project?", "overview", "project_map", "list of hats"),
    ],
)
async def test_the_obvious_first_step_is_taken_in_code(bench, text, choice, tool, shown):
    turn = await bench.ask(text, chooses(choice), says("So."))
    assert [step.tool for step in turn.steps] == [tool]
    assert shown in bench.prompt


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("¿Cuál es el puerto?", "same language"),
        ("포트가 뭐예요?", "한국어"),
        ("Hvad sker der på denne linje?", "same language"),
        ("Как се казва портът?", "same language"),
    ],
)
async def test_it_is_asked_to_answer_in_the_questions_language(bench, text, hint):
    await bench.ask(text, says("8123"))
    assert hint in bench.messages[-1].text


async def test_a_cut_off_answer_says_so(bench):
    turn = await bench.ask(INVOICES, says("It was", finish="length"))
    assert (turn.ending, "max_tokens" in turn.notices[0]) == ("out_of_tokens", True)


async def test_a_file_that_changed_is_not_replayed_or_cited(bench, write):
    await bench.ask(PORT, says("See the constant."), thread="t")
    write({"server.py": SERVER.replace("8123", "9000")})
    turn = await bench.ask(INVOICES, says("As server.py:3 says."), thread="t")
    assert "8123" not in bench.prompt
    assert "server.py changed" in bench.prompt
    assert places(turn) == []


async def test_a_prompt_that_the_model_refuses_is_trimmed_and_sent_again(bench):
    await bench.ask(INVOICES, says("word " * 400), thread="t")
    turn = await bench.ask("Are you sure?", PromptTooLongError("no"), says("Fine."), thread="t")
    assert (turn.answer, len(bench.messages)) == ("Fine.", 2)


@pytest.mark.parametrize(("text", "message"), [(" ", "empty"), ("word " * 9000, "Shorten it")])
async def test_an_unusable_question_is_refused(bench, text, message):
    with pytest.raises(UsageError, match=message):
        await bench.ask(text)


async def test_a_selection_is_context_and_a_long_one_is_cut_aloud(bench, root):
    text = "value = {braces}\n" * 3000
    focus = Focus("a.py", root / "a.py", text, (2, 2900), diagnostics=(Diagnostic(2, "unused"),))
    turn = await bench.ask("Why?", says("So."), focus=focus, unsaved={"a.py": text})
    assert "a.py:2-" in bench.prompt
    assert "value = {braces}" in bench.prompt
    assert "Line 2: unused" in bench.prompt
    assert turn.notices[0].endswith("-2900 of a.py were left out.")


async def test_selected_text_comes_from_any_buffer_but_a_secret_one(bench, root):
    await bench.ask("Why?", says("So."), focus=Focus("Untitled", None, "a\nb", (2, 2)), root=None)
    assert "```\nb\n```" in bench.prompt
    secret = Focus(".env", root / ".env", "TOKEN=hunter2", (1, 1))
    turn = await bench.ask("Why?", says("So."), focus=secret)
    assert "hunter2" not in bench.prompt
    assert "secret" in turn.notices[0]


async def test_a_cancelled_turn_keeps_what_was_said(bench, folders, root):
    task = asyncio.create_task(bench.ask(INVOICES, hangs("So far"), thread="t"))
    await asyncio.sleep(0)
    await until(lambda: len(bench.heard.of("text")) == 2)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    [turn] = History(folders, root).read("t")
    assert (turn.answer, turn.ending) == ("So far", "cancelled")


async def test_a_failed_turn_does_not_spoil_the_next(bench):
    with pytest.raises(DeskmateError, match="out of memory"):
        await bench.ask(INVOICES, DeskmateError("out of memory"), thread="t")
    assert (bench.statuses[-1].state, bench.statuses[-1].message) == ("error", "out of memory")
    assert (await bench.ask(INVOICES, says("Fine."), thread="t")).answer == "Fine."
