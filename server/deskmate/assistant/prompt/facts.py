"""The user's facts, as the system prompt holds them."""

from collections.abc import Sequence

from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.prompt.turn_model import TurnModel
from deskmate_memory.facts import Fact


def fact_list(facts: Sequence[Fact], model: TurnModel) -> str:
    """The newest that fit. An older one still comes back when a question has its words."""
    rows, room = list[str](), model.tokens.facts
    for fact in reversed(facts):
        if (size := model.count(fact.text) + 2) <= room:
            rows.insert(0, f"- {fact.text}")
            room -= size
    if left_out := len(facts) - len(rows):
        model.log.notice(f"Facts left out of the prompt unless they are asked about: {left_out}.")
    return prompt("facts", facts="\n".join(rows)) if rows else ""
