"""A thread comes back whole from another server."""

import pytest

from benchmarks.client import RequestError, serving
from tests.support.buffers import Buffer
from tests.support.fake_server import text
from tests.support.text_edits import span
from tests.support.waiting import until

pytestmark = pytest.mark.slow
OLD, NEW = "def f():\n    a = 1\n    return a\n", "def f():\n    a = 1\n    a += 1\n    return a\n"


async def test_endings_proposals_and_outcomes(fake, root, write):
    write({"a.py": OLD})
    place = {"textDocument": {"uri": (root / "a.py").as_uri()}, "range": span(0, 0, 3, 0)}
    fake.script += [text("So far", hang=True), text("And so", "length"), text(NEW), text(NEW)]

    async def resolve(proposal, accept=True):
        params = {"id": proposal["id"], "accept": accept}
        return (await client.request("deskmate/resolveProposal", params))["outcome"]

    async def turns():
        return (await client.request("deskmate/thread", {"thread": "t"}))["turns"]

    async with serving([root]) as client:
        stopped = client.chat("Hello", thread="t", partialResultToken="p")
        await until(lambda: client.events("p", "text"))
        client.notify("$/cancelRequest", {"id": client.last_id})
        with pytest.raises(RequestError):
            await stopped
        await client.chat("Go on", thread="t")
        first, second = [
            (await client.chat(f"/edit {words}", thread="t", **place))["proposal"]
            for words in ("add one", "count up")
        ]
        assert await resolve(first, accept=False) == "declined"

    async with serving([root]) as client:
        stopped, cut, rejected, waiting = await turns()
        assert client.heard("deskmate/status")[0]["endpoint"] == fake.url
        assert (stopped["answer"], stopped["error"]) == ("So far", "Stopped.")
        assert "cut off" in cut["notices"][0]
        assert rejected["proposal"] == first | {
            "outcome": "declined",
            "message": "Rejected.",
            "canUndo": False,
        }
        assert waiting["proposal"] == second | {
            "outcome": "pending",
            "message": "",
            "canUndo": False,
        }
        export = (await client.request("deskmate/exportThread", {"thread": "t"}))["markdown"]
        assert "So far\n\n> Stopped." in export
        assert "And so\n\n> The answer was cut off" in export

        buffer = Buffer(client, root / "a.py", OLD.replace("return a", "return -a"))
        assert (await resolve(first), await resolve(second)) == ("failed", "stale")
        buffer.type(NEW)
        assert await resolve(second) == "stale"
        buffer.type(OLD)
        assert (await resolve(second), buffer.text) == ("applied", NEW)

    async with serving([root]) as client:
        buffer = Buffer(client, root / "a.py", OLD)
        assert (await resolve(second), buffer.text) == ("failed", OLD)
        assert (await turns())[-1]["proposal"]["outcome"] == "applied"
