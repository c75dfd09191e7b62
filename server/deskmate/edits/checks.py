"""What a change must pass before anyone sees it. Passing says nothing about its being right."""

import json
import re
import tomllib
from collections.abc import Callable, Sequence

from deskmate.edits import python
from deskmate.edits.elision import comment_beside_loss, stand_in
from deskmate.edits.proposal import FileChange, Proposal
from deskmate.edits.text import BOM, lines_of
from deskmate_tools.syntax import syntax_errors

Tolerance = Callable[[str], bool]
"""Whether a name may be undefined, while a change is still being put together."""

_COMMENT = r"(^|\s)(#|//|/\*|--|<!--)"
_ASIDE = rf"({_COMMENT}|\.\.\.|…)[\s(\[]*"
_ELISION = re.compile(
    rf"{_COMMENT}\s*(\.\.\.|…)|^[(\[](\.\.\.|…)[)\]]$"
    rf"|{_ASIDE}(the )?(rest|remainder) (of( \w+){{1,2}}(\W*$| (is|stays|remains))|is|as|"
    r"unchanged|stays|remains)"
    rf"|{_ASIDE}(existing|remaining|other|previous|original|your) "
    r"(code|methods|functions|logic|lines|implementation)\b"
    rf"|{_COMMENT}.*\b(same as (before|above)|(remains?|stays?) (unchanged|the same)|for brevity)"
    r"|^(#|//)\s*\(?unchanged",
    re.IGNORECASE,
)
_READERS: dict[str, Callable[[str], object]] = {
    "json": json.loads,
    "ipynb": json.loads,
    "toml": tomllib.loads,
}
_NAMES_CHECKED = "no new undefined names"
_PROSE = (".md", ".markdown", ".mdx", ".rst", ".txt")
_MARKUP = re.compile(r"^\s*(```|</?think>|</?tool_call>)")
_DEFINED = re.compile(
    r"(?m)^[ \t]*(?:(?:async|export|pub|local) )*(?:def|class|function|func|fn) (\w+) ?[(:{<]"
)


class RejectedError(Exception):
    """The message goes back to the model, and at last to the user."""


class UnchangedError(RejectedError):
    def __init__(self) -> None:
        super().__init__("the result is the same as the original")


def _never(name: str) -> bool:
    return False


def check_change(change: FileChange, is_tolerated: Tolerance = _never) -> None:
    """For a reply that can be asked for again."""
    if not change.hunks:
        raise UnchangedError
    check_complete(change)
    _check_no_markup(change)
    check_syntax(change.source.name, change.source.text, change.result, is_tolerated)


def propose(changes: Sequence[FileChange], across_files: Sequence[str] = ()) -> Proposal:
    """The only way to a proposal, so none is unchecked. What fails is a warning on it."""
    checks, problems, warnings = list[str](), list(across_files), list[str]()
    defined = {name for change in changes for name in _DEFINED.findall(change.result)}
    for change in (change for change in changes if change.hunks):
        name = change.destination.name
        try:
            checks += (passed := check_syntax(name, change.source.text, change.result))
            if python.is_python(name) and _NAMES_CHECKED not in passed:
                warnings.append(
                    f"The check for undefined names was skipped: it cannot read {name}."
                )
            if not passed:
                warnings.append(f"There is no parser for {name}, so its syntax is unchecked.")
        except RejectedError as error:
            problems.append(f"{name}: {error}.")
        warnings += _warnings(change, defined)
    checks = ["complete", "differs from the original", *([] if problems else checks)]
    return Proposal(
        tuple(changes), tuple(dict.fromkeys(checks)), (*problems, *warnings), tuple(problems)
    )


def check_syntax(name: str, before: str, after: str, is_tolerated: Tolerance = _never) -> list[str]:
    """The names of the checks that were made."""
    if read := _READERS.get(name.rpartition(".")[2]):
        if _data_error(read, before) and before.strip():  # such as JSON with comments
            return []
        if fault := _data_error(read, after):
            raise RejectedError(f"it does not parse ({fault})")
        return ["parses"]
    lines = lines_of(after)
    if python.is_python(name):
        fault = python.compile_error(after)
        if fault is None:  # the compiler outranks tree-sitter
            return ["compiles", *_check_names(before, after, is_tolerated)]
        if python.compile_error(before) is None:
            raise RejectedError(f"it does not compile ({fault})")
    if (new := syntax_errors(name, lines)) is None:
        return []
    old = (syntax_errors(name, lines_of(before)) or []) if new else []
    if len(new) > len(old):
        line = next((n for n in new if n not in old), new[0])
        near = lines[min(line, len(lines)) - 1].strip()[:80]
        raise RejectedError(f"it has a syntax error near `{near}`")
    return ["parses no worse than before" if new or python.is_python(name) else "parses"]


def _data_error(read: Callable[[str], object], text: str) -> str | None:
    try:
        read(text.removeprefix(BOM))
    except (ValueError, RecursionError) as error:
        return str(error)
    return None


def _check_names(before: str, after: str, is_tolerated: Tolerance) -> list[str]:
    if (undefined := python.newly_undefined(before, after)) is None:
        return []
    if new := sorted(name for name in undefined if not is_tolerated(name)):
        raise RejectedError(f"it uses undefined names: {', '.join(new)}")
    return [_NAMES_CHECKED]


def check_complete(change: FileChange, *, only_removals: bool = False) -> None:
    """With `only_removals`, a comment that takes the place of no code may say what it likes."""
    old = {line.strip() for line in change.source.lines}
    for hunk, _ in change.hunks:
        removed = change.source.lines[hunk.start : hunk.end]
        if comment := stand_in(change.source.name, removed, hunk.new, 2 if only_removals else 1):
            cure = "Write all the code, and no comment where some is removed"
            raise RejectedError(f"it leaves code out (`{comment[:80]}`). {cure}")
        written = [line for line in hunk.new if line.strip(" \t.…")]
        if only_removals and _code_count(removed) <= _code_count(written):
            continue
        for line in (line.strip()[:300] for line in hunk.new if line.strip() not in old):
            if _ELISION.search(line) or (line in ("...", "…") and hunk.end - hunk.start > 1):
                raise RejectedError(f"it leaves code out (`{line[:80]}`)")


def _check_no_markup(change: FileChange) -> None:
    old = {line.strip() for line in change.source.lines}
    may_hold_fences = change.source.name.endswith(_PROSE) or "```" in old
    for line in (line.strip() for hunk, _ in change.hunks for line in hunk.new):
        is_own = line in old or (line.startswith("```") and may_hold_fences)
        if _MARKUP.match(line) and not is_own:
            raise RejectedError(f"it holds markup (`{line[:20]}`)")


def _code_count(lines: Sequence[str]) -> int:
    return sum(not re.match(r"\s*($|#|//|/\*|\*|--|pass\b)", line) for line in lines)


def _warnings(change: FileChange, still_defined: set[str]) -> list[str]:
    name, found = change.destination.name, []
    for target in change.targets:
        old = [line for line in change.source.lines[target.start : target.end] if line.strip()]
        lost = len(old) - sum(1 for line in target.new if line.strip())
        if lost >= 20 or (lost >= 6 and lost > len(old) / 2):
            found.append(f"Large deletion: {lost} of {len(old)} lines in {name} are removed.")
        lost_marks = {s.strip() for s in old if s.lstrip().startswith("@")}
        if len(lost_marks) > sum(line.lstrip().startswith("@") for line in target.new):
            found.append(f"A decorator in {name} is removed.")
    for hunk, _ in change.hunks:
        removed = change.source.lines[hunk.start : hunk.end]
        if comment := comment_beside_loss(name, removed, hunk.new):
            found.append(
                f"Code in {name} is removed beside `{comment[:60]}`. See that it is meant."
            )
    gone = set(_DEFINED.findall(change.source.text)) - still_defined
    if gone:
        found.append(f"{name} no longer defines {', '.join(sorted(gone)[:5])}.")
    return found
