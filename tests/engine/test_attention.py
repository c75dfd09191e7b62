import pytest

from deskmate.engine import attention
from deskmate.engine.attention import Attention


@pytest.mark.parametrize(("flash_writes_in", "wins"), [(0.1, True), (0.5, False)])
def test_the_trial_weighs_reading_against_writing(tmp_path, monkeypatch, flash_writes_in, wins):
    clock, closed = [0.0], []
    monkeypatch.setattr(attention.time, "perf_counter", lambda: clock[0])

    class Timed:
        batch = 128

        def __init__(self, is_flash):
            self.costs = (2, flash_writes_in) if is_flash else (3, 0.08)

        def evaluate(self, tokens, interrupted):
            clock[0] += self.costs[len(tokens) == 1]

        def close(self):
            closed.append(self)

    found = Attention.of(tmp_path, "model")
    assert found.is_flash is None
    found.try_both(Timed, bool)
    assert (Attention.of(tmp_path, "model").is_flash, len(closed)) == (wins, 2)
    assert Attention.of(tmp_path, "other").is_flash is None
