"""What is done for a thread between turns."""

import asyncio
import logging

from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import RunnableLambda

from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.prompt.turn_model import TurnModel
from deskmate.assistant.turn.thread_memory import ThreadMemory
from deskmate.errors import DeskmateError
from deskmate_memory.errors import StoreError
from deskmate_memory.summary import Summarizer

QUIET_SECONDS = 2
_LARGEST_STEP = 1500  # tokens; a small model loses track of more
_RUNNING_ON = ["\nThe conversation went on", "\nUser:"]  # a small model goes on to copy its prompt


async def tidy_up(memory: ThreadMemory, turn_model: TurnModel) -> None:
    """A failure costs only the summary, since trimming alone fits the prompt."""
    await asyncio.sleep(QUIET_SECONDS)
    model, tokens = turn_model.chat, turn_model.tokens
    write = (
        RunnableLambda[dict[str, str], str](lambda given: prompt("summarize_thread", **given))
        | model.bind(
            max_tokens=tokens.summary, stop=_RUNNING_ON, background=True, frequency_penalty=0.3
        )
        | StrOutputParser()
    )
    step = min(model.window - 2 * tokens.summary - 200, _LARGEST_STEP)
    summarizer = Summarizer(
        memory.threads, memory.strategy, write, model.get_num_tokens, step, tokens.usual_history
    )
    try:
        while await asyncio.to_thread(memory.recall.embed_missing, 8):
            pass
        await summarizer.catch_up(memory.thread)
    except (DeskmateError, StoreError) as error:
        logging.getLogger(__name__).warning("A thread was not summarized: %s", error)
