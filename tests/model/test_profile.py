import pytest

from deskmate.model.profile import profile_of
from deskmate.settings import Settings
from tests.support.turns import ScriptedModel

BILLION = 10**9


def profile(settings=None, **model):
    described = {"model": "any", "device": "", "window": 32768, "script": [], "requests": []}
    return profile_of(ScriptedModel(**described | model), Settings(**settings or {}))


@pytest.mark.parametrize(
    ("model", "settings", "name"),
    [
        ({"parameters": None}, {}, "agent"),
        ({"parameters": None, "knows_tools": False}, {}, "guided"),
        ({"parameters": None, "window": 2048}, {}, "guided"),
        ({"parameters": 7 * BILLION}, {}, "agent"),
        ({"parameters": 70 * BILLION, "knows_tools": False}, {}, "guided"),
        ({"parameters": 3 * BILLION}, {}, "guided"),
        ({"parameters": 3 * BILLION}, {"profile": "agent"}, "agent"),
        ({"parameters": None}, {"profile": "guided"}, "guided"),
    ],
)
def test_the_profile_follows_the_model_unless_it_is_set(model, settings, name):
    assert profile(settings, **model).name == name


def test_an_agents_limits_follow_the_window_and_the_speed():
    fast, slow = (profile(prompt_speed=speed).limits for speed in (3000, 50))
    assert (fast.steps >= 25, fast.reply >= 8000, fast.context >= 10_000) == (True, True, True)
    assert (slow.context, slow.seconds > fast.seconds) == (1500, True)


def test_a_setting_wins_over_either_profile():
    settings = {"max_steps": 3, "max_seconds": 5, "max_tokens": 99, "context_tokens": 200}
    for parameters in (None, BILLION):
        limits = profile(settings, parameters=parameters).limits
        assert (limits.steps, limits.seconds, limits.reply, limits.context) == (3, 5, 99, 200)


@pytest.mark.parametrize(
    ("reasoning", "parameters", "in_loop", "in_actions"),
    [
        ("auto", None, True, False),
        ("auto", BILLION, False, False),
        ("on", BILLION, True, True),
        ("off", None, False, False),
    ],
)
def test_who_reasons(reasoning, parameters, in_loop, in_actions):
    limits = profile({"reasoning": reasoning}, parameters=parameters).limits
    assert (limits.thinks_in_loop, limits.thinks_in_actions) == (in_loop, in_actions)
