"""A document in an editor that applies what the server sends."""

from tests.support.text_edits import apply_edits, span
from tests.support.waiting import until


class Buffer:
    def __init__(self, client, file, content, encoding="utf-16"):
        self.client, self.encoding, self.version, self.text = client, encoding, 0, content
        self.id = {"uri": file.as_uri()}
        client.open(file.as_uri(), content)
        client.handlers["workspace/applyEdit"] = self.apply
        client.handlers["window/showDocument"] = lambda _: {"success": True}

    def type(self, content):
        self.text, self.version = content, self.version + 1
        change = {"textDocument": {**self.id, "version": self.version}}
        self.client.notify(
            "textDocument/didChange", {**change, "contentChanges": [{"text": content}]}
        )

    def apply(self, params):
        [entry] = params["edit"]["documentChanges"]
        self.type(apply_edits(self.text, entry["edits"], self.encoding))
        return {"applied": True}

    async def actions(self):
        params = {
            "textDocument": self.id,
            "range": span(0, 0, 0, 0),
            "context": {"diagnostics": []},
        }
        found = await self.client.request("textDocument/codeAction", params)
        return {action["title"].removeprefix("Deskmate: "): action["command"] for action in found}

    async def run(self, title):
        await self.client.request("workspace/executeCommand", (await self.actions())[title])

    def told(self, words):
        return until(
            lambda: any(words in m["message"] for m in self.client.heard("window/showMessage"))
        )
