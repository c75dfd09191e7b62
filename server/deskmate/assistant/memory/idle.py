"""What is done for a thread between turns."""

import asyncio
import logging

from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import RunnableLambda

from deskmate.assistant.desk import Desk
from deskmate.assistant.prompts import prompt
from deskmate.errors import DeskmateError
from deskmate_memory.errors import StoreError
from deskmate_memory.summary import Summarizer

QUIET_SECONDS = 2
_LARGEST_STEP = 1500  # tokens; a small model loses track of more
_RUNNING_ON = ["\nThe conversation went on", "\nUser:"]  # a small model goes on to copy its prompt


async def tidy_up(desk: Desk) -> None:
    """A failure costs only the summary, since trimming alone fits the prompt."""
    await asyncio.sleep(QUIET_SECONDS)
    model, shares = desk.model, desk.shares
    write = (
        RunnableLambda[dict[str, str], str](lambda given: prompt("summarize_thread", **given))
        | model.bind(
            max_tokens=shares.summary, stop=_RUNNING_ON, background=True, frequency_penalty=0.3
        )
        | StrOutputParser()
    )
    step = min(model.window - 2 * shares.summary - 200, _LARGEST_STEP)
    summarizer = Summarizer(
        desk.threads, desk.strategy, write, model.get_num_tokens, step, shares.usual_history
    )
    try:
        while await asyncio.to_thread(desk.recall.embed_missing, 8):
            pass
        await summarizer.catch_up(desk.transcript.thread)
    except (DeskmateError, StoreError) as error:
        logging.getLogger(__name__).warning("A thread was not summarized: %s", error)
