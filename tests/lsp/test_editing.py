"""Edits over real pipes, with a plugin's requests and with plain LSP."""

import pytest

from benchmarks.client import SILENCE, RequestError, serving
from deskmate.uris import path_of
from tests.support.buffers import Buffer
from tests.support.fake_server import text
from tests.support.text_edits import span
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("encoding", "column"), [("utf-16", 12), ("utf-8", 16)])
async def test_the_same_characters_change_in_both_encodings(fake, root, encoding, column):
    fake.script.append(text("z"))
    async with serving([root], {"general": {"positionEncodings": [encoding]}}) as client:
        buffer = Buffer(client, root / "a.py", 'x = "😀😀"; y = 1\n', encoding)
        where = span(0, column, 0, column + 1)
        reply = client.chat("/edit rename", textDocument=buffer.id, range=where)
        buffer.type(f"# typed meanwhile\n{buffer.text}")
        key = (await reply)["proposal"]["id"]
        with pytest.raises(RequestError, match="`accept` is wrong"):
            await client.request("deskmate/resolveProposal", {"id": key, "accept": "yes"})
        assert client.heard("workspace/applyEdit") == []
        verdict = await client.request("deskmate/resolveProposal", {"id": key, "accept": True})
    assert verdict["outcome"] == "applied"
    assert buffer.text == '# typed meanwhile\nx = "😀😀"; z = 1\n'


async def test_with_no_plugin_only_a_yes_applies(fake, root, folders):
    def cannot_ask(_):
        raise RequestError(-32601, "unknown")

    before, after = "def f():\n    return 1 + 1\n", "def f():\n    return 2\n"
    async with serving([root]) as client:
        buffer = Buffer(client, root / "a.py", before)
        for answer in (
            lambda _: None,
            lambda _: {"title": "No"},
            lambda _: SILENCE,
            lambda _: 7,
            cannot_ask,
        ):
            fake.script.append(text(after))
            client.received.clear()
            client.handlers["window/showMessageRequest"] = answer
            await buffer.run("Simplify")
            await until(lambda: client.heard("window/showMessageRequest"))
            diff = path_of(client.heard("window/showDocument")[0]["uri"])
            assert "+    return 2" in diff.read_text()
        await buffer.told("choose the code action")
        assert buffer.text == before
        assert list(await buffer.actions())[:2] == ["Discard proposal", "Apply proposal"]
        await buffer.run("Apply proposal")
        await buffer.told("Changed a.py")
        assert buffer.text == after
        fake.script.append(text(before))
        client.handlers["window/showMessageRequest"] = lambda params: params["actions"][1]
        await buffer.run("Simplify")
        await until(lambda: buffer.text == before)
    assert diff.is_relative_to(folders.views)
    assert not diff.exists()


async def test_with_no_plugin_an_answer_opens_and_stays_on_hover(fake, root):
    fake.script.append(text("It gives one."))
    async with serving([root]) as client:
        buffer = Buffer(client, root / "a.py", "def f():\n    return 1\n")
        await buffer.run("Explain")
        [shown] = await until(lambda: client.heard("window/showDocument"))
        assert path_of(shown["uri"]).read_text().startswith("It gives one.")
        buffer.type(f"\n{buffer.text}")
        hovers = [
            await client.request(
                "textDocument/hover",
                {"textDocument": buffer.id, "position": {"line": line, "character": 0}},
            )
            for line in (0, 1)
        ]
    assert (hovers[0], hovers[1]["contents"]["value"]) == (None, "It gives one.")
