"""Applies LSP edits as an editor would, with none of the server's code."""

import re

UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def apply_edits(text, edits, encoding="utf-16"):
    codec, unit = UNITS[encoding]
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)

    def byte(position):
        above = "".join(lines[: position["line"]]).encode(codec)
        return len(above) + position["character"] * unit

    data, limit = text.encode(codec), None
    for edit in sorted(edits, key=lambda edit: -byte(edit["range"]["start"])):
        start, end = byte(edit["range"]["start"]), byte(edit["range"]["end"])
        assert limit is None or end <= limit, "edits overlap"
        data, limit = data[:start] + edit["newText"].encode(codec) + data[end:], start
    return data.decode(codec)


def span(line, start, end_line, end):
    return {
        "start": {"line": line, "character": start},
        "end": {"line": end_line, "character": end},
    }
