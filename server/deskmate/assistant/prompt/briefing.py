"""What a prompt gets beside its own text: AGENTS.md, and for an action what was mentioned."""

from functools import cached_property

from deskmate.assistant.prompt.mentions import Place, named_in
from deskmate.assistant.prompt.templates import prompt
from deskmate.assistant.turn.events import EventLog
from deskmate_tools.errors import ToolError
from deskmate_tools.search.excerpts import passage
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.spans import Budget

_FILE = "AGENTS.md"


class Briefing:
    """Nothing is read, and nothing is reported, until a prompt needs it."""

    def __init__(
        self, searcher: Searcher | None, request: str, log: EventLog, budgets: tuple[Budget, Budget]
    ) -> None:
        self._searcher, self._request, self._log = searcher, request, log
        self._for_notes, self._for_mentions = budgets
        self._shown: dict[Place, str] = {}

    @cached_property
    def notes(self) -> str:
        if self._searcher is None or not (self._searcher.workspace.root / _FILE).exists():
            return ""
        try:
            lines = self._searcher.workspace.lines(_FILE)
        except ToolError as error:
            self._log.notice(str(error))
            return ""
        text = "\n".join(line.rstrip() for line in lines if line.strip())
        if (shown := self._for_notes.start_of(text)) != text:
            self._log.notice(
                f"{_FILE} is long: its first {self._for_notes.tokens} tokens were used."
            )
        return shown and prompt("notes", notes=shown)

    def mentioned(self, file: str, selection: str) -> str:
        """But for the file that is being worked on, and for what the selection shows."""
        places = [
            place
            for place in self._places
            if place.path != file
            or not (
                place.is_whole or "".join(place.lines[place.first - 1 :][:1]).strip() in selection
            )
        ]
        for place in (place for place in places if place not in self._shown):
            budget = self._for_mentions.at_most(self._for_mentions.tokens // len(places))
            shown = passage(place.path, place.lines, place.first, place.last, budget)
            self._log.observe(shown)
            self._shown[place] = shown.text
        return "\n\n".join(self._shown[place] for place in places)

    @cached_property
    def _places(self) -> list[Place]:
        if self._searcher is None or "@" not in self._request:
            return []
        named = named_in(self._searcher, self._request, unmarked=False)
        for fault in named.faults:
            self._log.notice(fault)
        return named.places
