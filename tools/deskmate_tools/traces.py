"""Reads a stack trace of Python, Node, Go, Rust or Java, or a compiler's message."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

_PATH = r"(?P<path>(?:[A-Za-z]:)?[^\s:()\"'<>]+\.\w{1,5})"
_SPACED_PATH = r"(?P<path>(?:file:/+)?(?:[A-Za-z]:)?(?:[^:()\n]|/\([\w.-]+\))+\.\w{1,5})"
_OUTERMOST_FIRST = (
    r'\s*File "(?P<path>[^"]+)", line (?P<line>\d{1,9})(?:, in (?P<name>\w+))?',
    rf"{_PATH}:(?P<line>\d{{1,9}}): (?:in (?P<name>\w+)|\w*)$",  # pytest's
)
_INNERMOST_FIRST = (
    r"\s*at (?:\S+/)?(?P<package>(?:[\w$]+\.)*)[\w$]+\.(?P<name>[\w$<>]+)"
    r"\((?P<path>\w+\.(?:java|kt|scala)):(?P<line>\d{1,9})\)",
    rf"\s*at (?:[^()]*?(?P<name>[\w$]*)[^()\w]*\()?(?:async )?{_SPACED_PATH}:(?P<line>\d{{1,9}})",
    rf"thread .*panicked at (?:'.*', )?{_SPACED_PATH}:(?P<line>\d{{1,9}})",
    rf"\s+{_SPACED_PATH}:(?P<line>\d{{1,9}})(?: \+0x\w+.*)?$",  # Go's
    rf"\s*(?:--> |❯ (?:\S+ )?)?{_PATH}[:(](?P<line>\d{{1,9}})(?:[:,]\d+\)?)?(?:$|:| - )",
)
_FORMS = [
    (re.compile(form), form in _OUTERMOST_FIRST) for form in (*_OUTERMOST_FIRST, *_INNERMOST_FIRST)
]
_ERROR = re.compile(
    r"""\s*(?:E {3,}(?=\S)|Caused by: |Exception in thread "[^"]*" |Uncaught """
    r"|(?=[\w.$]*(?:Error|Exception)(?::| \[|$)|panic: |fatal error: |error(?:\[\w+\])?: ))(.*)"
)
_OPENING = re.compile(r"Traceback \(most recent call last\)|goroutine \d+ \[|stack backtrace:")
# What Docker Compose, an exception group and a bundler put around a frame.
_WRAPPING = re.compile(
    r"^[\w-]*\s*\| (?=.)|\b(?!file:)[\w-]+://[^/\s]*/(\([\w-]+\)/)?|\?[\w=&]+(?=:\d)"
)
_LONGEST_LINE = 500


@dataclass(frozen=True)
class Frame:
    path: str
    """As the trace has it, with forward slashes."""
    line: int
    function: str = ""
    code: str = ""
    """The line's text, where the trace quotes it."""


@dataclass(frozen=True)
class Trace:
    error: str
    frames: list[Frame]
    """The innermost first."""
    is_a_list: bool = False
    """They are a checker's several findings, and no stack."""


def is_trace_line(line: str) -> bool:
    line = _WRAPPING.sub("", line[:_LONGEST_LINE])
    return bool(_OPENING.match(line) or _ERROR.match(line) or any(f.match(line) for f, _ in _FORMS))


def read_trace(text: str) -> Trace:
    """Of chained errors, the one that is printed last comes first: in Java, that is the cause."""
    lines = [_WRAPPING.sub("", line[:_LONGEST_LINE]).rstrip() for line in text.split("\n")]
    frames, at, error, findings = list[Frame](), 0, "", 0
    for number, line in enumerate(lines):
        following = "".join(lines[number + 1 : number + 2])
        matches = ((form.match(line), is_inward) for form, is_inward in _FORMS)
        match, is_inward = next((pair for pair in matches if pair[0]), (None, False))
        if match:
            is_quoted = is_inward and following[:4].isspace() and not is_trace_line(following)
            frames.insert(0 if is_inward else at, _frame(match, following if is_quoted else ""))
            at += 1
            rest = line[match.end() :].strip(" :")
            if "panicked at" in line:
                error = quoted[1] if (quoted := re.search("at '(.*)', ", line)) else following
            elif " " in rest and not line.lstrip().startswith(("at ", "File ")):
                error, findings = error or rest, findings + 1
        elif "Traceback (most" in line:
            error = ""
        elif line.lstrip().startswith("Received"):  # Jest's
            error = " ".join(f"{lines[number - 1]} {line}".split())
        elif error and line.startswith("error"):
            continue  # a build tool's own summary
        elif (told := _ERROR.match(line)) and not (error and lines[number - 1].startswith("E  ")):
            error, at = told[1], 0 if line.startswith("Caused by") else at
        elif line[:1].strip() and frames and frames[0].code and not error:
            error = line  # a Python exception may be called anything
    return Trace(error.strip(), list(dict.fromkeys(frames)), findings > 1)


def _frame(match: re.Match[str], code: str) -> Frame:
    parts, path = match.groupdict(""), match["path"].strip()
    if path.startswith("file:"):
        path = unquote(path.removeprefix("file:"))
    path = parts.get("package", "").replace(".", "/") + path.replace("\\", "/")
    return Frame(path, int(match["line"]), parts.get("name", ""), code.strip())
