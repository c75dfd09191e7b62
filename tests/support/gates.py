"""The gate before an editor of each protocol, which is as careless as Neovim when told to be."""

from lsprotocol import converters, types

from deskmate.acp.editing import AcpEditing
from deskmate.assistant.gate import EditorError, Gate
from deskmate.assistant.turn.proposals import Pending, PendingProposals
from deskmate.edits.proposal import FileChange, Proposal, Source
from deskmate.edits.text import Lines
from deskmate.lsp.documents import Documents
from deskmate.lsp.editing import LspEditing
from deskmate.uris import path_of
from tests.support.text_edits import apply_edits

CONVERTER = converters.get_converter()


class Editor:
    def __init__(self, folders, root, encoding="utf-16", languages=None):
        self.documents, self.pending, self.root = Documents(), PendingProposals(), root
        self.documents.encoding = encoding
        self.file_operations = {"create", "rename", "delete"}
        self.gate = Gate(
            LspEditing(self), self.pending, folders, patience=0.02, languages=languages
        )
        self.sent, self.skips, self.outcomes, self.on_edit = [], (), [], lambda: None

    def uri(self, name):
        return (self.root / name).as_uri()

    def text(self, name):
        return self.documents.get(self.uri(name)).text

    def type(self, name, text):
        old = self.documents.get(self.uri(name))
        self.documents.open(
            types.TextDocumentItem(self.uri(name), "", old.version + 1 if old else 0, text)
        )

    def propose(self, *changes):
        proposal = Proposal(changes, (), ())
        self.pending.add(Pending(proposal, self.root, self))
        return proposal

    def change(self, name, text, *targets, **more):
        lines = tuple(Lines(start, end, tuple(new)) for start, end, new in targets)
        return FileChange(Source(name, self.uri(name), text, **more), lines)

    def find(self, key):
        return None

    def record_outcome(self, key, outcome, is_final):
        self.outcomes.append(outcome)
        self.is_final = is_final

    async def open_quietly(self, uri):
        pass

    async def workspace_apply_edit_async(self, params):
        self.sent.append(CONVERTER.unstructure(params.edit)["documentChanges"])
        self.on_edit()
        for entry in (entry for entry in self.sent[-1] if "edits" in entry):
            path = path_of(entry["textDocument"]["uri"])
            document = self.documents.get(path.as_uri())
            text = document.text if document else path.read_text() if path.exists() else ""
            fresh = entry["textDocument"].get("version") == (document and document.version)
            if fresh and path.name not in self.skips:
                self.type(path.name, apply_edits(text, entry["edits"], self.documents.encoding))
        for entry in self.sent[-1]:
            if entry.get("kind") == "delete":
                path_of(entry["uri"]).unlink()
            elif entry.get("kind") == "rename":
                new = path_of(entry["oldUri"]).rename(path_of(entry["newUri"]))
                if document := self.documents.get(entry["oldUri"]):
                    self.documents.close(document.uri)
                    self.type(new.name, document.text)
        return types.ApplyWorkspaceEditResult(applied=True)

    async def outcome(self, proposal, accept=True, hunks=None):
        return (await self.gate.resolve(proposal.id, accept, hunks)).outcome


class AcpEditor(Editor):
    """It has the same documents, and gives and takes them whole."""

    can_read = True

    def __init__(self, folders, root):
        super().__init__(folders, root)
        self.editing = AcpEditing(self, "session")
        self.gate = Gate(self.editing, self.pending, folders, patience=0.02)

    async def read(self, session, file):
        if document := self.documents.get(file.as_uri()):
            return document.text
        raise EditorError("it is not open")

    async def write(self, session, file, text):
        self.sent.append(file.name)
        self.on_edit()
        if file.name in self.skips:
            raise EditorError("it is read-only")
        self.type(file.name, text)
