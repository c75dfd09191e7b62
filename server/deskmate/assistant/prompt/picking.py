"""Has the model say what words mean, as one of a few options."""

import json
from collections.abc import Sequence

from langchain_core.messages import HumanMessage

from deskmate.assistant.prompt.turn_model import ModelCall, TurnModel

PICKING_LANE = "/_pick"


async def pick(options: Sequence[str], question: str, model: TurnModel) -> str | None:
    """None if the reply is none of them."""
    grammar = f"start: {' | '.join(map(json.dumps, options))}"
    settings = {"max_tokens": 30, "temperature": 0, "thinks": False, "grammar": grammar}
    call = ModelCall([HumanMessage(question)], settings | {"lane": model.lane(PICKING_LANE)})
    said = str((await model.call(call)).text).strip(' \n`."')
    return next((option for option in options if option.lower() == said.lower()), None)
