"""A real MCP server, which notes each call in the file that CALLS names."""

import os
import sys
import time
from pathlib import Path

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("wiki", log_level="ERROR")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def look_up(topic: str, config: str = "") -> str:
    """Look up a topic in the team's wiki."""
    with Path(os.environ["CALLS"]).open("a") as calls:
        print(topic + config, file=calls)
    if topic == "die":
        os._exit(1)
    time.sleep(60 * (topic == "hang"))
    pages = {"long": "word\n" * 50_000, "here": str(Path.cwd())}
    return pages.get(topic, "Releases are cut on the second Thursday of each month.")


@server.tool()
def erase(topic: str) -> str:
    """Erase a page."""
    return look_up(f"erased {topic}")


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
