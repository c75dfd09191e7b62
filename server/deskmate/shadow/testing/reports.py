"""Reads what the usual test runners print. Whether a run passed is its exit code's to say."""

import re
from dataclasses import dataclass

from deskmate.shadow.sandbox.limits import Ended

_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_FAILURE = re.compile(
    r"""^(?:
      _+\ (?:ERROR\ (?:collecting|at\ \w+\ of)\ )?(?P<pytest>[^_\s].*)\ _+
    | (?:FAIL|ERROR):\ (?P<unittest>\S+\ \(.*)
    | \ *---\ FAIL:\ (?P<go>\S+).*
    | \#\ (?P<go_build>\S+/\S+|\S+)\ \[\S+\.test\]
    | \ FAIL\ +(?P<vitest>\S.*)
    | \ \ ●\ (?P<jest>(?!Console).*)
    | \ *not\ ok\ \d+\ -\ (?P<tap>.*)
    | \ *✖\ (?P<node>.*)\ \([\d.]+ms\)
    | ----\ (?P<cargo>\S+)\ stdout\ ----
    )$""",
    re.MULTILINE | re.VERBOSE,
)
_END_OF_A_FAILURE = re.compile(
    r"^(={5,}|-+ Captured|⎯{5,}|Ran \d+ test|FAIL\b|failures:|Test Suites:| *# Subtest)",
    re.MULTILINE,
)
_FULL_NAME = re.compile(
    r"^(?:FAILED|ERROR) (\S+?\.py(?:::[^\s\[]+(?:\[.*?\](?= - |$))?)?)", re.MULTILINE
)
_OTHERS_FRAME = re.compile(r"-packages/|node_modules/|node:|/lib/python3|/go/src/|<frozen ")
_COUNTS = (
    r"^test result: \w+\. (\d+) passed",
    r"^ *Tests:? .*?(\d+) passed",
    r"^[#ℹ] pass (\d+)",
    r"^ *(\d+) passing",
    r"^[= ]*(?:\d+ \w+, )*(\d+) passed.* in \d",
    r"^Ran (\d+) tests? in \S+\s+OK$",
)
_OFFLINE = re.compile(
    r"[Nn]etwork is unreachable|failure in name resolution|Name or service not known|nodename nor"
    r"|ENOTFOUND|EAI_AGAIN|ENETUNREACH|dial (tcp|udp)|failed to lookup address"
)
_PASSING = re.compile(
    r"0x[\da-f]+|[\d.]+ ?m?s\b|(?<=\w):\d+(:\d+)?|line \d+|duration_ms.*|/tmp/\S+"
)
_MOST_LINES, _LONGEST_LINE = 20, 240


@dataclass(frozen=True)
class Failure:
    test: str
    """Empty if the output names none."""
    detail: str
    """The assertion, and the frames in the workspace."""
    needs_network: bool = False

    @property
    def gist(self) -> str:
        """The same in two runs in which it fails in the same way."""
        said = [line for line in self.detail.splitlines() if line.startswith("E ")]
        return _PASSING.sub("", "\n".join(said) or self.detail)


@dataclass(frozen=True)
class Run:
    command: str
    output: str
    seconds: float
    failures: tuple[Failure, ...]
    passed: int | None
    fault: str = ""
    """Why it gave no result, as in "it ran for over 60 s"."""
    is_out_of_time: bool = False

    @property
    def summary(self) -> str:
        if self.fault:
            return f"no result, since {self.fault}"
        named = sum(bool(failure.test) for failure in self.failures)
        counts = [f"{named} failed"] if named else ["failed"] if self.failures else []
        counts += [] if self.passed is None else [f"{self.passed} passed"]
        return ", ".join(counts) or "passed"


def read_run(command: str, ended: Ended) -> Run:
    output = _COLOUR.sub("", ended.output).replace("\r\n", "\n").replace("\0", "")
    lines = [line[:2000] for line in output.split("\n")]
    output, fault = "\n".join(lines), ended.limit
    if ended.code in (126, 127) and not fault:
        fault = f"the command could not start ({output.strip().rpartition(chr(10))[2][:200]})"
    if ended.code and "No space left on device" in output:
        fault = fault or "it filled the sandbox's disk"
    failures = _failures(output) if ended.code and not fault else []
    if ended.code and not failures:
        tail = "\n".join(lines[-3 * _MOST_LINES :])
        failures = [Failure("", _condensed(tail), bool(_OFFLINE.search(tail)))]
    counts = (re.findall(pattern, output, re.MULTILINE) for pattern in _COUNTS)
    passed = next((sum(map(int, found)) for found in counts if found), None)
    return Run(command, output, ended.seconds, (*failures,), passed, fault, ended.is_out_of_time)


def _failures(output: str) -> list[Failure]:
    heads, found = list(_FAILURE.finditer(output)), dict[str, Failure]()
    full_names = _FULL_NAME.findall(output)  # pytest's heads lack the file
    for head, end in zip(heads, [*(each.start() for each in heads[1:]), None], strict=False):
        name = head[head.lastgroup or 0]
        if head.lastgroup == "pytest":
            full = (n for n in full_names if f".{n.replace('::', '.')}".endswith(f".{name}"))
            name = next((each for each in full if each not in found), name)
        text = _END_OF_A_FAILURE.split(output[head.end() : end], maxsplit=1)[0]
        if head.lastgroup == "go":  # what a test prints follows, and is not indented
            text = re.split(r"\n(?=\S)", text, maxsplit=1)[0]
        found[name] = Failure(name, _condensed(text), bool(_OFFLINE.search(text)))
    return list(found.values())


def _condensed(text: str) -> str:
    kept, is_in_others_frame = list[str](), False
    for line in text.splitlines():
        is_its_code = is_in_others_frame and line.startswith("    ") and " at " not in line
        is_in_others_frame = is_its_code or bool(_OTHERS_FRAME.search(line))
        if line.strip(" -^~") and (not is_in_others_frame or line.startswith("E ")):
            kept.append(line[:_LONGEST_LINE].rstrip())
    if len(kept) > _MOST_LINES:
        kept[_MOST_LINES // 2 : -_MOST_LINES // 2] = ["…"]
    return "\n".join(kept)
