"""Reads the model calls of the last turn from /trace."""

import re
from dataclasses import dataclass

from benchmarks.client import Client, Json

_CALL = re.compile(
    r"^### \d+\. Model call\n\n"
    r"(?:(?P<prompt>\d+) prompt tokens \((?P<cached>\d+) cached\) and (?P<output>\d+) of output. )?"
    r"At [\d.]+ s(?:, first token after (?P<first>[\d.]+) s)?(?:, done after (?P<done>[\d.]+) s)?"
    r"\.\n\n(?P<fence>`{3,})text\n(?P<text>.*?)\n(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Call:
    text: str
    prompt: int
    cached: int
    output: int
    seconds_generating: float


async def last_calls(client: Client, **params: Json) -> list[Call]:
    return [
        Call(
            call["text"],
            int(call["prompt"] or 0),
            int(call["cached"] or 0),
            int(call["output"] or 0),
            float(call["done"] or 0) - float(call["first"] or 0),
        )
        for call in _CALL.finditer((await client.chat("/trace", **params))["answer"])
    ]
