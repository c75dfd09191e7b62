"""Whole turns in which a language server judges, or leads into a dependency."""

import pytest

from deskmate.assistant.turn.request import Focus
from tests.support.codebases import environment
from tests.support.orders import after
from tests.support.turns import calls, says

APP = "import web\n\n\ndef fetch(url: str) -> str:\n    client = web.Client()\n    return url\n"
CLIENT = "lib/python3.11/site-packages/web/_client.py"


def edit(old, new):
    return calls("propose_edit", path="app.py", old=old, new=new)


@pytest.fixture(params=[".venv", "../elsewhere"])
def library(request, root, write, monkeypatch):
    """The path by which the dependency's file goes."""
    write({**environment(request.param), "app.py": APP})
    prefix = (root / request.param).resolve()
    monkeypatch.setenv("VIRTUAL_ENV", str(prefix))
    return f".venv/{CLIENT}" if request.param == ".venv" else f"{prefix}/{CLIENT}"


async def test_an_invented_method_comes_back_and_is_mended(agent, library):
    turn = await agent.ask(
        "Fetch it",
        *(edit("return url", "return client.get(url)"), says("Done.")),
        *(edit("client.get", "client.send"), says("Mended.")),
    )
    assert "has no attribute `get`. It has only: raise_for_status, send." in agent.observations[1]
    assert turn.answer.endswith(
        "Types: ty, no new errors. Tests: not run, no test command is allowed."
    )
    assert turn.proposal.warnings == []


@pytest.mark.parametrize("profile", ["agent", "guided"])
async def test_so_it_does_for_a_slash_command(bench, root, library, monkeypatch, profile):
    monkeypatch.setenv("DESKMATE_PROFILE", profile)
    wrong, right = (
        says(f"def fetch(url: str) -> str:\n    return web.Client().{name}(url)")
        for name in ("get", "send")
    )
    focus = Focus("app.py", root / "app.py", cursor=4)
    turn = await bench.ask("/edit fetch it", wrong, right, focus=focus)
    assert ("It has only: raise_for_status, send" in bench.prompt, turn.proposal.warnings) == (
        True,
        [],
    )
    insisted = await bench.ask("/edit fetch it", wrong, wrong, focus=focus)
    assert insisted.proposal.warnings == [
        "app.py:5: Object of type `Client` has no attribute `get`."
    ]


@pytest.mark.parametrize("name", ["web.Client.send", "Client.send", "send"])
async def test_a_dependencys_source_is_found_and_cited(agent, write, library, name):
    write({"use.py": "import web\nweb.Client().send('')\n"})
    turn = await agent.ask("Why?", calls("find_symbol", name=name), says("It is request * 47."))
    assert agent.observations[0].startswith(f"{library}:2-4")
    assert [citation.path for citation in turn.citations] == [library]


async def test_a_dependency_is_read_and_searched_by_its_path_and_never_changed(agent, library):
    folder = library.rpartition("/")[0]
    await agent.ask(
        "Look",
        calls("read_file", path=library, start=4, end=4),
        calls("grep", pattern="47", glob=f"{folder}/*.py"),
        calls("read_file", path=folder),
        calls("grep", pattern="request \\* 47"),
        says("Seen."),
    )
    assert agent.observations == [
        "4:         return request * 47",
        f"{library}:4: return request * 47",
        f"{folder}/__init__.py\n{library}",
        "No matches.",
    ]


async def test_calls_are_followed_to_a_dependencys_edge(agent, write, library):
    write({"app.py": APP.replace("return url", "return client.send(url)")})
    await agent.ask("How?", calls("find_symbol", name="fetch", calls=True), says("So."))
    assert f"- `Client.send` ({library}:2): Sends it." in agent.observations[0]


async def test_nothing_else_outside_the_workspace_can_be_read(agent, root, write, monkeypatch):
    site = "../elsewhere/lib/python3.11/site-packages"
    write({**environment("../elsewhere"), "../private/a.py": "1", f"{site}/secrets.json": "1"})
    write({f"{site}/all.pth": f"/\n{root.parent}\n{root.parent}/private", f"{site}/a.txt": "1"})
    (root / site / "link.py").symlink_to(root.parent / "private/a.py")
    monkeypatch.setenv("VIRTUAL_ENV", str(root.parent / "elsewhere"))
    paths = ["../private/a.py", f"{site}/secrets.json", f"{site}/a.txt", f"{site}/link.py"]
    reads = [calls("read_file", path=path) for path in paths]
    change = calls("propose_edit", path=f"../elsewhere/{CLIENT}", old="47", new="1")
    await agent.ask("Look", *reads, change, says("No."))
    assert all(told.endswith("is outside the workspace.") for told in agent.observations)


async def test_a_javascript_package_is_found_too(agent, write):
    declared = "export declare class Api {\n  get(url: string): void\n}\n"
    write({"node_modules/web/index.d.ts": declared, "a.ts": "export {}"})
    await agent.ask("Look", calls("find_symbol", name="web.Api.get"), says("Seen."))
    assert agent.observations[0].startswith("node_modules/web/index.d.ts:2-")


async def test_a_symbol_is_renamed_in_one_call(agent, write):
    write({"a.py": "def one(): ...\n", "b.py": "from a import one\none()  # one\n"})
    rename = calls("propose_rename_symbol", path="a.py", name="one", to="two")
    turn = await agent.ask("Rename one", rename, says("Done."))
    assert after(turn) == {"a.py": "def two(): ...\n", "b.py": "from a import two\ntwo()  # one\n"}
    assert agent.observations[0].endswith("where types cannot tell: b.py:2.")
    assert turn.proposal.warnings == []


async def test_an_honest_comment_may_take_the_place_of_code(agent, write):
    write({"app.py": "a = 1\nb = 2\nc = 3\n"})
    turn = await agent.ask(
        "Drop them", edit("b = 2\nc = 3", "# The server sets these."), says("Ok.")
    )
    assert after(turn) == {"app.py": "a = 1\n# The server sets these.\n"}
    assert "If that code was meant to stay" in agent.observations[0]
    assert turn.proposal.warnings[0].startswith("Code in app.py is removed beside")


async def test_silencing_an_error_that_came_back_is_a_warning(agent, library):
    turn = await agent.ask(
        "Fetch it",
        *(edit("return url", "return client.get(url)"), says("Done.")),
        *(edit("get(url)", "get(url)  # type: ignore[attr-defined]"), says("Mended."), says("So.")),
    )
    assert "hides the problem" in turn.proposal.warnings[0]


async def test_a_wrong_guess_at_a_dependency_leads_to_the_right_place(agent, write, library):
    write({"own.py": "class Other:\n    def send(self): ...\n"})
    await agent.ask(
        "Look",
        calls("read_file", path="web/_client.py"),
        calls("find_symbol", name="web.Client.post"),
        calls("find_symbol", name="web.Client.send", calls=True),
        says("Seen."),
    )
    read, found, followed = agent.observations
    assert read.endswith(f"installed at {library.rpartition('/')[0]}.")
    assert found.startswith(f"web.Client.post was not found. Its owner:\n{library}:1-6")
    assert followed.startswith(f"{library}:2-4")
