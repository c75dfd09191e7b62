"""A completion server on loopback, which takes a gap as llama-server, Ollama or vLLM does."""

import contextlib
import json

import pytest

from tests.support.fake_server import FakeServer, Handler

PREFIX, SUFFIX, MIDDLE = "<fim_prefix>", "<fim_suffix>", "<fim_middle>"


class FakeFiller(FakeServer):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass, self.kind = FillHandler, "llama-server"
        self.texts, self.gaps = [], []
        """It continues whichever text has begun. One that ends in … then hangs."""

    def continuation(self, before):
        starts = ((text, n) for text in self.texts for n in range(len(text), 0, -1))
        fitting = (t[n:] for t, n in starts if f"\n{before}".endswith(f"\n{t[:n]}"))
        return next(fitting, "")


class FillHandler(Handler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        match self.server.kind, self.path:
            case "llama-server", "/infill":
                self.fill(request["input_prefix"], request["input_suffix"], request)
            case "ollama", "/v1/completions":
                self.fill(request["prompt"], request["suffix"], request)
            case "vllm", "/v1/completions" if "suffix" in request:
                self.answer(400, {"error": {"message": "suffix is not currently supported"}})
            case "vllm", "/v1/completions":
                body = request["prompt"].removeprefix(PREFIX).removesuffix(MIDDLE)
                self.fill(*body.split(SUFFIX), request)
            case "vllm", "/tokenize":
                self.answer(200, {"tokens": [1] if request["prompt"] == PREFIX else [1, 2]})
            case _:
                self.answer(404, {"error": {"message": "not found"}})

    def fill(self, before, after, request):
        self.server.gaps.append((before, after))
        self.server.requests.append(request)
        text = self.server.continuation(before)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        with contextlib.suppress(OSError):
            for piece in text.removesuffix("…"):
                self.piece(piece, None)
            if text.endswith("…"):
                self.connection.recv(1)
                self.server.hung_up.set()
            else:
                self.piece("", "stop")

    def piece(self, text, reason):
        if self.path == "/infill":
            self.event(content=text, stop=bool(reason))
        else:
            self.event(choices=[{"text": text, "finish_reason": reason}])


@pytest.fixture
def filler(monkeypatch, folders):
    server = FakeFiller()
    monkeypatch.setenv("DESKMATE_COMPLETION_ENDPOINT", server.url)
    yield server
    server.stop()
