"""Runs one action's prompt file as a LangChain chain."""

import hashlib
import re
from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.prompts import ChatPromptTemplate, HumanMessagePromptTemplate
from langchain_core.runnables import RunnableLambda

from deskmate.assistant.actions import Action
from deskmate.assistant.desk import Desk
from deskmate.errors import PromptTooLongError

Variables = Mapping[str, str]


class Chain:
    def __init__(self, desk: Desk, action: Action) -> None:
        self._desk, self._action = desk, action
        self._request = HumanMessagePromptTemplate.from_template(action.template)
        self._prompt = ChatPromptTemplate([("system", action.system), ("placeholder", "{chat}")])
        self.reply_tokens = min(int(action.sampling.get("max_tokens", 1024)), desk.shares.reply)

    def request(self, variables: Variables) -> BaseMessage:
        message = self._request.format(**{n: variables.get(n, "") for n in self._action.variables})
        return message.model_copy(update={"content": re.sub(r"\A\n+|[ \n]+\Z", "", message.text)})

    def messages(self, variables: Variables, *, examples: bool = True) -> list[BaseMessage]:
        shown = self._action.examples if examples else []
        chat = [m for each in shown for m in (self.request(each), AIMessage(each["reply"]))]
        return self._prompt.format_messages(chat=[*chat, self.request(variables)])

    def room(self, variables: Variables, *, examples: bool = True) -> int:
        """What the window has left beside the prompt."""
        model = self._desk.model
        return model.window - model.count_prompt(self.messages(variables, examples=examples), [])

    def key(self, variables: Variables) -> str:
        """The same for a request that would get the same answer."""
        model = self._desk.model
        given = model.model, model.sampling, self._action, sorted(variables.items())
        return hashlib.sha256(ascii(given).encode()).hexdigest()

    async def run(
        self, variables: Variables, show: Callable[[str], None], **options: Any
    ) -> AIMessageChunk:
        """The examples are the first thing to go when there is no room."""
        options = {**self._action.sampling, "max_tokens": self.reply_tokens, **options}
        examples = self.room(variables) >= options["max_tokens"]
        room = self.room(variables, examples=examples)
        if room <= 0:
            raise PromptTooLongError("The text does not fit the model's window. Select less.")
        window, options["max_tokens"] = self._desk.model.window, min(options["max_tokens"], room)
        self._desk.transcript.account({"The action": window - room}, options["max_tokens"], window)
        model = self._desk.model.bind(**options)
        prompt = RunnableLambda[Variables, list[BaseMessage]](
            lambda given: self.messages(given, examples=examples), name=self._action.name
        )
        return await self._desk.call(prompt | model, variables, show)
