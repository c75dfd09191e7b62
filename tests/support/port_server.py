"""A workspace of one server, and questions about it."""

SERVER = "import os\n\nLISTEN_PORT = 8123\n\n\ndef start_server():\n    listen(LISTEN_PORT)\n"
PORT = "Which port does the server listen on?"
INVOICES = "Where are invoices printed?"
FILES = {"server.py": SERVER, "README.md": "# Shop\nA Python list of hats. Hello, France!\n"}


def places(turn):
    return [(c.path, c.line, c.end_line) for c in turn.citations]
