"""Notices a reply that repeats itself, however long the part that it repeats."""

_LEAST_ROUNDS, _LEAST_CHARACTERS = 3, 1500
_PROBE = 200  # characters that are looked for further up, and between two looks


class Circle:
    def __init__(self) -> None:
        self._text = ""
        self._looked_at = 0

    def is_in(self, more: str) -> bool:
        self._text = text = self._text + more
        if len(text) < max(self._looked_at + _PROBE, _LEAST_CHARACTERS):
            return False
        self._looked_at = len(text)
        probe, earlier = text[-_PROBE:], len(text) - _PROBE
        while (earlier := text.rfind(probe, 0, earlier + _PROBE - 1)) >= 0:
            period = len(text) - _PROBE - earlier
            length = max(_LEAST_ROUNDS * period, _LEAST_CHARACTERS)
            if length > len(text):
                break
            if text[-length:-period] == text[period - length :]:
                return True
        return False
