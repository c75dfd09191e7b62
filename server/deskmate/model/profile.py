"""Who decides what a turn does, and within which limits. It is chosen once, from the model."""

from dataclasses import dataclass

from deskmate.model.chat import ChatModel
from deskmate.model_store.catalog import CATALOG
from deskmate.settings import Settings

_LEAST_PARAMETERS = 6.5e9  # models sold as 7B have from 6.7 billion
_LEAST_WINDOW = 4096
_LONGEST_REPLY = 8192  # servers refuse a limit above their model's own, and this is a common one


@dataclass(frozen=True)
class Limits:
    steps: int
    """Rounds of tool calls."""
    seconds: float
    reply: int
    """Tokens, where the window has room."""
    context: int
    """Tokens for what is gathered before the first call, and again for each observation."""
    thinks_in_loop: bool = False
    thinks_in_actions: bool = False


@dataclass(frozen=True)
class Profile:
    is_agent: bool
    reason: str
    limits: Limits

    @property
    def name(self) -> str:
        return "agent" if self.is_agent else "guided"


def profile_of(model: ChatModel, settings: Settings) -> Profile:
    is_agent, reason = _choose(model, settings)
    usual = _agent_limits(model) if is_agent else _guided_limits(model)
    limits = Limits(
        settings.max_steps or usual.steps,
        settings.max_seconds or usual.seconds,
        settings.max_tokens or usual.reply,
        min(settings.context_tokens or usual.context, model.window // 3),
        thinks_in_loop=settings.reasoning == "on" or (settings.reasoning == "auto" and is_agent),
        thinks_in_actions=settings.reasoning == "on",
    )
    return Profile(is_agent, reason, limits)


def _choose(model: ChatModel, settings: Settings) -> tuple[bool, str]:
    if settings.profile != "auto":
        return settings.profile == "agent", "the `profile` setting says so"
    if model.window < _LEAST_WINDOW:
        return False, f"the window is under {_LEAST_WINDOW} tokens"
    if model.parameters is None:
        return model.knows_tools, f"the server takes {'' if model.knows_tools else 'no '}tools"
    if not model.knows_tools:
        return False, "the model has no tool format of its own that Deskmate can use"
    if any(e.is_able and e.reference.endswith(f"/{model.model}.gguf") for e in CATALOG):
        return True, "the catalog marks the model as able"
    size = f"the model has {model.parameters / 1e9:.1f} billion parameters"
    return model.parameters >= _LEAST_PARAMETERS, size


def _agent_limits(model: ChatModel) -> Limits:
    speed = model.prompt_speed
    return Limits(
        steps=min(max(model.window // 300, 30), 200),
        seconds=900 + (4 * model.window / speed if speed else 0),
        reply=_LONGEST_REPLY,
        context=min(max(_read_within(30, speed), 1200), 32_000) if speed else 32_000,
    )


def _guided_limits(model: ChatModel) -> Limits:
    speed = model.prompt_speed
    context = min(max(_read_within(8, speed), 600), 4000) if speed else 2000
    return Limits(steps=6, seconds=180, reply=1024, context=context)


def _read_within(seconds: int, speed: float) -> int:
    """On a slow machine the limit is the user's patience, long before it is the window.

    In steps, so that noise in the measurement does not change the prompt.
    """
    return int(speed * seconds) // 300 * 300
