"""Finds the secrets in a line, with detect-secrets. The line may be of a file of any kind."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins import keyword

Place = tuple[int, int]

_ISSUERS = (
    *("AWS", "Azure", "Discord", "GitHub", "GitLab", "JSON Web", "Mailchimp", "NPM", "OpenAI"),
    *("PyPI", "SendGrid", "Slack", "Square", "Stripe", "Telegram"),
)
_NOT_IN_THE_LIBRARY = re.compile(
    r"(?:\bBearer |\bBasic |\b(?=sk-|hf_|AIza|github_pat_))((?=[\w.~+/-]*\d)[\w.~+/-]{24,})",
    re.ASCII,
)
_REST_OF_A_TOKEN = re.compile(r"[\w-]*", re.ASCII)
_LONGEST_LINE = 2000  # the library's patterns for passwords are slow on a longer one
_SHORTEST_PASSWORD = 4
_KEYWORD = "|".join([*keyword.DENYLIST, "token", "access_?key", "passphrase", r"_pass\b"])
_HAS_KEYWORD = re.compile(_KEYWORD, re.IGNORECASE)
_NAME_OF_A_SECRET = re.compile(rf"({_KEYWORD})(_?key(_base)?)?\W*$", re.IGNORECASE)
# Forms that the library lacks, each with a name and a value.
_VALUE = r"""([^\s"'`(){}\[\]<>,;&]+)"""
_QUOTED = re.compile(
    r"""(\w+)(?:\s*:\s*\w+\s*=|\s*:?=|\\?["']?:|(?<=[A-Z])["'],(?=[^,]*\)))\s*\\?["']([^"'\\]+)"""
)
_SETTINGS = (
    re.compile(rf"""(?:^|[\s"'+-])([\w.-]+): +{_VALUE}["']?\s*(?:#.*)?$"""),
    re.compile(
        rf"(?<![\w.])([A-Z_]+|\w+(?:\.\w+)+|(?:--|(?<=[&?;]))[\w-]+)={_VALUE}(?![^\s\"';&])"
    ),
    re.compile(rf"\bENV (\w+) {_VALUE}"),
    re.compile(r"<(\w+)>([^<]+)</"),
)
_ASSIGNMENT = re.compile(rf"(?<![\w.])(\w+) *= *{_VALUE}\s*(?:#.*)?$")
_IN_A_URL = re.compile(r"://[^:/@\s]*:([^/@\s]+)@")
_PLACEHOLDER = re.compile(r"\W*|[$%/<*].*|.*[\s{}].*")
_TYPE = re.compile(r"string|String|bytes|boolean|number|true|false|null|None|\w*Str|\w+\.[\w.]+")


@lru_cache(maxsize=50_000)
def secrets_in(line: str) -> list[Place]:
    """Where each starts and ends, in order."""
    places = set(_tokens(line))
    if len(line) <= _LONGEST_LINE:
        places.update(_passwords_in_urls(line))
        if _HAS_KEYWORD.search(line):
            places.update(_quoted_passwords(line), _unquoted_passwords(line))
    found: list[Place] = []
    for start, end in sorted(places, key=lambda place: (place[0], -place[1])):
        if not found or start >= found[-1][1]:
            found.append((start, end))
    return found


def _tokens(line: str) -> Iterator[Place]:
    """Those that their own form gives away."""
    for pattern in _token_patterns():
        for match in pattern.finditer(line):
            # Some patterns capture the token, and others only its prefix.
            start, end = match.span(1 if match.lastindex and len(match[1] or "") > 8 else 0)
            rest = _REST_OF_A_TOKEN.match(line, end)  # such as a JWT's signature
            yield start, rest.end() if rest else end


def _passwords_in_urls(line: str) -> Iterator[Place]:
    for match in _IN_A_URL.finditer(line):
        if not _PLACEHOLDER.fullmatch(match[1]):
            yield match.span(1)


def _quoted_passwords(line: str) -> Iterator[Place]:
    for match in _QUOTED.finditer(line):
        if _is_a_password(match[1], match[2]):
            yield match.span(2)
    for value in keyword.KeywordDetector().analyze_string(line):
        for match in re.finditer(rf"""(?<=["'`]){re.escape(value)}""", line):
            if _is_a_password(line[: match.start()], value):
                yield match.span()


def _unquoted_passwords(line: str) -> Iterator[Place]:
    """As in YAML, a shell or a URL. `password: str` and `password = password1` are code."""
    for match in (match for pattern in _SETTINGS for match in pattern.finditer(line)):
        if not _TYPE.fullmatch(match[2]) and _is_a_password(match[1], match[2]):
            yield match.span(2)
    for match in _ASSIGNMENT.finditer(line):
        name, value = match.groups()
        is_a_mix = re.search(r"\d", value) and re.search(r"[A-Za-z]", value) and "." not in value
        if is_a_mix and _is_a_password(name, value) and not _HAS_KEYWORD.search(value):
            yield match.span(2)


def _is_a_password(before: str, value: str) -> bool:
    """Parsers have tokens too, and `RESET_PASSWORD = "reset_password"` names something."""
    name = _NAME_OF_A_SECRET.search(before)
    if not name or len(value) < _SHORTEST_PASSWORD or _PLACEHOLDER.fullmatch(value):
        return False
    has_digit = any(map(str.isdigit, value))
    if name[1].lower() == "token":
        return has_digit and len(value) >= 2 * _SHORTEST_PASSWORD
    is_a_name = re.fullmatch(rf"(?i:(\w+_)?({_KEYWORD})(_\w+)?)|[a-z]+[A-Z]\w*", value)
    return has_digit or not (is_a_name and _HAS_KEYWORD.search(value))


@cache
def _token_patterns() -> list[re.Pattern[str]]:
    detectors: Any = get_mapping_from_secret_type_to_class()
    wanted = (detector for name, detector in detectors.items() if name.startswith(_ISSUERS))
    return [_NOT_IN_THE_LIBRARY, *(pattern for each in wanted for pattern in each.denylist)]
