"""Asks a server which model to use and how large its window is."""

import contextlib
from dataclasses import dataclass
from typing import Any

import openai

from deskmate.errors import DeskmateError, UsageError
from deskmate.model.endpoint.connection import Connection, NotFoundError

_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}


@dataclass(frozen=True)
class Served:
    model: str
    window: int | None
    extra_body: dict[str, Any]
    """How this kind of server is told not to think aloud. Others might refuse the fields."""


async def discover(connection: Connection, wanted: str | None) -> Served:
    try:
        async with connection.client() as client:
            listing = await client.get("/models", cast_to=object)
    except NotFoundError:
        if not wanted:
            raise
        return Served(wanted, None, {})
    match listing:
        case {"data": [{"id": _}, *_] as models}:
            card = _choose(connection, {str(m["id"]): m for m in models if "id" in m}, wanted)
        case {"data": _}:
            raise DeskmateError(f"The server at {connection.host} has no model. Give it one.")
        case _:
            raise DeskmateError(f"{connection.url} is not an OpenAI-compatible server's base URL.")
    name = str(card["id"])
    if window := card.get("max_model_len"):  # vLLM
        return Served(name, int(window), _NO_THINKING)
    if card.get("owned_by") == "llamacpp":
        match await _look(connection, "/props"):
            case {"default_generation_settings": {"n_ctx": int(window)}} if window:
                return Served(name, window, _NO_THINKING)
        return Served(name, None, _NO_THINKING)
    match await _look(connection, "/api/ps"):
        case {"models": list(loaded)}:  # Ollama, which tells only once the model is loaded
            windows = [m.get("context_length") for m in loaded if m.get("name") == name]
            return Served(name, next(iter(windows), None), {"reasoning_effort": "none"})
    return Served(name, card.get("context_length") or card.get("context_window"), {})


async def model_names(connection: Connection) -> list[str]:
    async with connection.client() as client:
        return [model.id async for model in client.models.list()]


def _choose(connection: Connection, cards: dict[str, Any], wanted: str | None) -> Any:
    for name in (wanted, f"{wanted}:latest"):
        if name in cards:
            return cards[name]
    if len(cards) == 1:
        return next(iter(cards.values()))
    problem = f"has no model `{wanted}`" if wanted else "has several models"
    raise UsageError(
        f"The server at {connection.host} {problem}. Set `model` or DESKMATE_MODEL to one of: "
        f"{', '.join(list(cards)[:20])}."
    )


async def _look(connection: Connection, path: str) -> Any:
    """A page beside /v1 that only one kind of server has."""
    async with connection.client() as client:
        with contextlib.suppress(openai.OpenAIError, ValueError):
            quick = client.with_options(max_retries=0, timeout=5)
            return await quick.get(connection.url.removesuffix("/v1") + path, cast_to=object)
    return None
