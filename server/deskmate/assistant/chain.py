"""Runs one action's prompt file as a LangChain chain."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.prompts import HumanMessagePromptTemplate, SystemMessagePromptTemplate
from langchain_core.runnables import RunnableLambda

from deskmate.assistant.actions.format import Action
from deskmate.assistant.desk import Desk
from deskmate.errors import PromptTooLongError

Variables = Mapping[str, str]


class Chain:
    def __init__(self, desk: Desk, action: Action) -> None:
        self._desk, self._action = desk, action
        self._system = SystemMessagePromptTemplate.from_template(action.system)
        self._request = HumanMessagePromptTemplate.from_template(action.template)
        most = desk.shares.reply
        self.reply_tokens = min(action.header.sampling.max_tokens or most, most)
        self.step_tokens = min(
            self.reply_tokens, desk.model.window // 3 // (len(action.steps) or 1)
        )

    def request(self, variables: Variables) -> BaseMessage:
        message = _filled(self._request, variables)
        return message.model_copy(update={"content": re.sub(r"\A\n+|[ \n]+\Z", "", message.text)})

    def messages(self, variables: Variables, *, examples: bool = True) -> list[BaseMessage]:
        shown = self._action.header.examples if examples else ()
        chat = [m for each in shown for m in (self.request(each), AIMessage(each["reply"]))]
        return [_filled(self._system, variables), *chat, self.request(variables)]

    def room(self, variables: Variables, *, examples: bool = True) -> int:
        """What the window has left beside the prompt."""
        model = self._desk.model
        return model.window - model.count_prompt(self.messages(variables, examples=examples), [])

    def key(self, variables: Variables) -> str:
        """The same for a request that would get the same answer."""
        model, action = self._desk.model, self._action
        given = model.model, model.sampling, action.header, action.template, variables
        return hashlib.sha256(ascii(given).encode()).hexdigest()

    async def after_steps(self, variables: Variables) -> dict[str, str]:
        """The variables, and the output of each of the action's earlier steps."""
        known, action = dict(variables), self._action
        header = action.header.model_copy(update={"examples": ()})
        for name, template in action.steps.items():
            self._desk.transcript.own_step("prompt", {"step": name})
            step = replace(action, name=f"{action.name} {name}", template=template, header=header)
            reply = await Chain(self._desk, step).run(
                known, lambda _: None, max_tokens=self.step_tokens
            )
            if reply.response_metadata.get("finish_reason") == "length":
                self._desk.transcript.notice(f"The step `{name}` was cut off at its limit.")
            known[name] = reply.text.strip()
        return known

    async def run(
        self, variables: Variables, show: Callable[[str], None], **options: Any
    ) -> AIMessageChunk:
        """The examples are the first thing to go when there is no room."""
        sampling = self._action.header.sampling.model_dump(exclude_unset=True)
        options = {**sampling, "max_tokens": self.reply_tokens, **options}
        examples = self.room(variables) >= options["max_tokens"]
        room = self.room(variables, examples=examples)
        if room <= 0:
            raise PromptTooLongError("The text does not fit the model's window. Select less.")
        window, options["max_tokens"] = self._desk.model.window, min(options["max_tokens"], room)
        self._desk.transcript.account({"The action": window - room}, options["max_tokens"], window)
        model = self._desk.model.bind(lane=self._desk.lane(f"/{self._action.name}"), **options)
        prompt = RunnableLambda[Variables, list[BaseMessage]](
            lambda given: self.messages(given, examples=examples), name=self._action.name
        )
        return await self._desk.call(prompt | model, variables, show)


def _filled(
    template: HumanMessagePromptTemplate | SystemMessagePromptTemplate, variables: Variables
) -> BaseMessage:
    values = defaultdict(str, {"date": date.today().isoformat(), **variables})
    return template.format(**{name: values[name] for name in template.input_variables})
