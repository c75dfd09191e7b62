"""What a change must pass before anyone sees it. Passing says nothing about its being right."""

import json
import re
import tomllib
from collections.abc import Callable, Collection, Sequence

from deskmate.edits import python
from deskmate.edits.proposal import FileChange, Proposal
from deskmate.edits.text import BOM, lines_of

SyntaxErrors = Callable[[str, list[str]], list[int] | None]
"""From a file's name and lines to the lines that do not parse. None for an unknown language."""

_COMMENT = r"(^|\s)(#|//|/\*|--|<!--)"
_ASIDE = rf"({_COMMENT}|\.\.\.|…)[\s(\[]*"
_ELISION = re.compile(
    rf"{_COMMENT}\s*(\.\.\.|…)|^[(\[](\.\.\.|…)[)\]]$"
    rf"|{_ASIDE}(the )?(rest|remainder) (of( \w+){{1,2}}\W*$|is|as|unchanged|stays|remains)"
    rf"|{_ASIDE}(existing|remaining|other|previous|original|your) "
    r"(code|methods|functions|logic|lines|implementation)\b"
    rf"|{_COMMENT}.*\b(same as (before|above)|(remains?|stays?) (unchanged|the same)|for brevity)"
    r"|^(#|//)\s*\(?unchanged",
    re.IGNORECASE,
)
_STANDS_IN = re.compile(
    rf"{_COMMENT}.*\b(omitted|unchanged|existing|rest|remaining|as is|snip|truncated)\b", re.I
)
"""In a comment that takes the place of code, these words are enough."""
_READERS: dict[str, Callable[[str], object]] = {"json": json.loads, "toml": tomllib.loads}
_MARKUP = re.compile(r"^\s*(```|</?think>|</?tool_call>)")
_DEFINED = re.compile(
    r"(?m)^[ \t]*(?:(?:async|export|pub|local) )*(?:def|class|function|func|fn) (\w+) ?[(:{<]"
)


class RejectedError(Exception):
    """The message goes back to the model, and at last to the user."""


class UnchangedError(RejectedError):
    def __init__(self) -> None:
        super().__init__("the result is the same as the original")


def propose(
    changes: Sequence[FileChange], syntax_errors: SyntaxErrors, tolerated: Collection[str] = ()
) -> Proposal:
    """The only way to a proposal, so none is unchecked.

    While a change is still being put together, `tolerated` names may be undefined.
    """
    changes = [change for change in changes if change.hunks]
    if not changes:
        raise UnchangedError
    checks, warnings = ["complete", "differs from the original"], []
    for change in changes:
        _check_text(change)
        source = change.source
        passed = check_syntax(source.name, source.text, change.result, syntax_errors, tolerated)
        checks += passed
        warnings += _warnings(change)
        if not passed:
            warnings.append(f"There is no parser for {source.name}, so its syntax is unchecked.")
    return Proposal(tuple(changes), tuple(dict.fromkeys(checks)), tuple(warnings))


def check_syntax(
    name: str, before: str, after: str, syntax_errors: SyntaxErrors, tolerated: Collection[str] = ()
) -> list[str]:
    """The names of the checks that were made."""
    if read := _READERS.get(name.rpartition(".")[2]):
        if _data_error(read, before) and before.strip():  # such as JSON with comments
            return []
        if fault := _data_error(read, after):
            raise RejectedError(f"it does not parse ({fault})")
        return ["parses"]
    lines = lines_of(after)
    old, new = syntax_errors(name, lines_of(before)), syntax_errors(name, lines)
    if old is None or new is None:
        return []
    if python.is_python(name):
        fault = python.compile_error(after)
        if fault is None:  # the compiler outranks tree-sitter
            return ["compiles", *_check_names(before, after, tolerated)]
        if python.compile_error(before) is None:
            raise RejectedError(f"it does not compile ({fault})")
    if len(new) > len(old):
        line = next((n for n in new if n not in old), new[0])
        near = lines[min(line, len(lines)) - 1].strip()[:80]
        raise RejectedError(f"it has a syntax error near `{near}`")
    return ["parses no worse than before" if new or python.is_python(name) else "parses"]


def _data_error(read: Callable[[str], object], text: str) -> str | None:
    try:
        read(text.removeprefix(BOM))
    except ValueError as error:
        return str(error)
    return None


def _check_names(before: str, after: str, tolerated: Collection[str]) -> list[str]:
    old = python.undefined_names(before)
    known = set(re.findall(r"\w+", before) if old is None else old)
    if new := sorted(set(python.undefined_names(after) or ()) - known - set(tolerated)):
        raise RejectedError(f"it uses undefined names: {', '.join(new)}")
    return ["no new undefined names"]


def _check_text(change: FileChange) -> None:
    old = {line.strip() for line in change.source.lines}
    may_hold_fences = change.source.name.endswith((".md", ".markdown", ".mdx", ".rst", ".txt"))
    for hunk, _ in change.hunks:
        removed = change.source.lines[hunk.start : hunk.end]
        replaces_code = not may_hold_fences and _code_count(removed) > _code_count(hunk.new)
        for line in (line.strip() for line in hunk.new if line.strip() not in old):
            stands_in = replaces_code and _STANDS_IN.search(line)
            if (
                stands_in
                or _ELISION.search(line)
                or (line in ("...", "…") and hunk.end - hunk.start > 1)
            ):
                raise RejectedError(f"it leaves code out (`{line[:80]}`)")
            is_own_fence = line.startswith("```") and (may_hold_fences or "```" in old)
            if _MARKUP.match(line) and not is_own_fence:
                raise RejectedError(f"it holds markup (`{line[:20]}`)")


def _code_count(lines: Sequence[str]) -> int:
    return sum(not re.match(r"\s*($|#|//|/\*|\*|--|pass\b)", line) for line in lines)


def _warnings(change: FileChange) -> list[str]:
    name, found = change.source.name, []
    for target in change.targets:
        old = [line for line in change.source.lines[target.start : target.end] if line.strip()]
        lost = len(old) - sum(1 for line in target.new if line.strip())
        if lost >= 20 or (lost >= 6 and lost > len(old) / 2):
            found.append(f"Large deletion: {lost} of {len(old)} lines in {name} are removed.")
        lost_marks = {s.strip() for s in old if s.lstrip().startswith("@")}
        if len(lost_marks) > sum(line.lstrip().startswith("@") for line in target.new):
            found.append(f"A decorator in {name} is removed.")
    gone = set(_DEFINED.findall(change.source.text)) - set(_DEFINED.findall(change.result))
    if gone:
        found.append(f"{name} no longer defines {', '.join(sorted(gone)[:5])}.")
    return found
