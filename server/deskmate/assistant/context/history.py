"""A workspace's stored threads and facts, as front ends show and change them."""

import json
from collections.abc import Sequence
from pathlib import Path

from deskmate.assistant.turn.folds import step_view
from deskmate.assistant.turn.result import Citation, Step, Wire
from deskmate.engine.client import forget_states
from deskmate.errors import UsageError
from deskmate.folders import Folders
from deskmate_memory import forgetting
from deskmate_memory.facts import Fact, Facts
from deskmate_memory.records import StoredTurn, ThreadSummary
from deskmate_memory.threads import Threads
from deskmate_memory.traces import Traces

MAX_FACT_CHARACTERS = 2000


class EarlierTurn(Wire):
    question: str
    answer: str
    ending: str
    citations: list[Citation]
    steps: list[Step]


class History:
    def __init__(self, folders: Folders, root: Path | None) -> None:
        self._folders = folders
        self.threads = Threads(folders.memory, root)
        self.facts, self.traces = Facts(self.threads.file), Traces(self.threads.file)
        self._replaced: list[Fact] = []

    def summaries(self) -> list[ThreadSummary]:
        return self.threads.summaries()

    def read(self, name: str) -> list[EarlierTurn]:
        return [
            EarlierTurn(
                question=turn.question,
                answer=turn.answer.strip(),
                ending=turn.ending,
                citations=[Citation(path=p, line=a, end_line=b) for p, a, b in turn.citations],
                steps=[step_view(n, step, step.observation) for n, step in enumerate(turn.steps)],
            )
            for turn in self._turns(name)
        ]

    def markdown(self, name: str) -> str:
        return "\n\n".join([f"# {name}", *map(_markdown, self._turns(name))]) + "\n"

    def rename(self, name: str, new: str) -> str:
        self._turns(name, end=1)
        if not (new := " ".join(encodable(new).split())):
            raise UsageError("A thread's name cannot be empty.")
        self.threads.rename(name, new)
        return new

    def delete(self, name: str) -> None:
        self._turns(name, end=1)
        self._delete([name])

    def expire(self, days: float | None) -> None:
        if days and (names := forgetting.expired(self.threads.file, days)):
            self._delete(names)

    def remember(self, text: str) -> str:
        if not text.strip():
            raise UsageError("Say what to remember: /remember the staging port is 8123")
        if len(text) > MAX_FACT_CHARACTERS:
            raise UsageError(f"A fact can have {MAX_FACT_CHARACTERS} characters. Use AGENTS.md.")
        self._replaced = self.facts.add(encodable(text))
        replaced = [f"It replaces: {old.text}" for old in self._replaced]
        return "\n\n".join([f"Remembered: {text}", *replaced])

    def forget(self, words: str) -> str:
        if not words:
            raise UsageError("Say what to forget: a number from /memory, its words, or `all`.")
        facts = self.facts.all() if words == "all" else self.facts.named(words)
        if not facts:
            raise UsageError("No fact matches that. /memory lists them.")
        if len(facts) > 1 and words != "all":
            return f"Several facts match, so none was forgotten. Give a number.\n\n{listed(facts)}"
        for fact in facts:
            for version in [*self.facts.replaced_by(fact), fact]:
                forgetting.forget_fact(self.threads.file, version)
        forget_states(self._folders.engines, self.threads.key)
        return "\n\n".join(f"Forgotten: {fact.text}" for fact in facts)

    def forget_again(self, facts: Sequence[Fact], threads: set[int]) -> None:
        """After a turn that drew on these is stored: another window may have removed one since."""
        for fact in (gone := self.facts.forgotten([*self._replaced, *facts])):
            forgetting.forget_fact(self.threads.file, fact)
        if gone or not threads <= self.threads.ids():
            self._delete([])

    def _delete(self, names: list[str]) -> None:
        forgetting.delete_threads(self.threads.file, names)
        forget_states(self._folders.engines, self.threads.key)

    def _turns(self, name: str, end: int = 2**62) -> list[StoredTurn]:
        if turns := self.threads.turns(encodable(name), end=end):
            return list(turns.values())
        raise UsageError(f"There is no thread `{name}` here. `deskmate threads` lists them.")


def encodable(text: str) -> str:
    """JSON and command lines can both carry half a surrogate pair, which nothing can encode."""
    return text.encode(errors="replace").decode()


def listed(facts: list[Fact]) -> str:
    # A Markdown list would be numbered afresh, and /forget takes these numbers.
    return "\n".join(f"- #{fact.number} {fact.text}" for fact in facts)


def _markdown(turn: StoredTurn) -> str:
    steps = [f"- `{s.tool}` {json.dumps(s.arguments, ensure_ascii=False)}" for s in turn.steps]
    sources = ", ".join(f"`{path}:{first}-{last}`" for path, first, last in turn.citations)
    blocks = ["## You", turn.question, "## Deskmate", "\n".join(steps), turn.answer.strip()]
    if turn.proposal:
        diff = "\n".join(f"    {line}" for line in turn.proposal.diff.split("\n"))
        blocks += [diff.rstrip(), f"Proposal: {turn.proposal.outcome or 'not accepted'}."]
    return "\n\n".join(filter(None, [*blocks, sources and f"Sources: {sources}"]))
