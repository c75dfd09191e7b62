"""Reads a reply that should be a stream of events."""

import json
from collections.abc import AsyncGenerator
from typing import Any

import httpx2
import openai


async def events_of(
    client: openai.AsyncOpenAI, url: str, body: dict[str, Any]
) -> AsyncGenerator[dict[str, Any]]:
    """A server that ignores `stream` sends one object, which is then the only event."""
    response = await client.post(
        url, body=body | {"stream": True}, cast_to=httpx2.Response, stream=True
    )
    try:
        if "json" in response.headers.get("content-type", ""):
            yield _checked(json.loads(await response.aread()), response)
            return
        pending = b""
        async for data in response.aiter_bytes():  # as text, U+2028 would end a line
            *lines, pending = (pending + data).split(b"\n")
            for line in lines:
                if line.startswith(b"data:") and line[5:].strip() not in (b"[DONE]", b"null", b""):
                    yield _checked(json.loads(line[5:].decode(errors="replace")), response)
    finally:
        await response.aclose()


def _checked(event: object, response: httpx2.Response) -> dict[str, Any]:
    if isinstance(event, dict) and not event.get("error"):
        return event
    fault = event["error"] if isinstance(event, dict) else "it sent what is no reply"
    raise openai.APIError(str(fault), response.request, body=fault)
