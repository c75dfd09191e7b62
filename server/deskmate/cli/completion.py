"""`completion`."""

import asyncio

from deskmate.cli.display import Display
from deskmate.cli.printing import printable
from deskmate.errors import UsageError
from deskmate.folders import Folders
from deskmate.model.infill import turn_on
from deskmate.settings import Settings, load_settings, save_setting


class _Asking(Display):
    async def confirm(self, question: str) -> bool:
        if not await self.allow(question):
            raise UsageError(
                "The download was not confirmed, so nothing changed. --yes confirms it."
            )
        return True


def enable(name: str | None, is_confirmed: bool) -> None:
    with (Display if is_confirmed else _Asking)(show_text=False) as display:
        message = asyncio.run(turn_on(Folders.from_environment(), name, display))
    print(printable(message))


def disable() -> None:
    file = Folders.from_environment().settings
    settings = load_settings(file)
    for name in ("completion_model", "completion_endpoint"):
        if value := getattr(settings, name):
            save_setting(file, name, None)
            print(printable(f'Took {name} = "{value}" out of {file}.'))
    print("Completion is off.")


def completion_in_use(settings: Settings) -> str:
    if url := settings.completion_endpoint:
        return f"{settings.completion_model or 'the model'} at {url}"
    return settings.completion_model or "off. Turn it on: deskmate completion"
