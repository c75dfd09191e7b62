"""Finds the type errors that a change brings, in its own files and in those that depend on them."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from deskmate.edits.proposal import FileChange
from deskmate.edits.refactoring.members import members
from deskmate.languages.client import Client
from deskmate.languages.hints import hint_for
from deskmate.languages.judges import Judges
from deskmate.languages.places import Fault
from deskmate.languages.servers import Server, UnavailableError, server_for
from deskmate_tools.search.imports import module_of
from deskmate_tools.syntax import language_of
from deskmate_tools.workspace import Workspace

_MOST_TOLD, _LONGEST_MESSAGE = 12, 300
_ALWAYS_CHECKED, _MOST_CHECKED, _MOST_OPENED = 150, 1000, 20  # files
_WORD = re.compile(r"[\w$]+")
_KEYS: tuple[Callable[[Fault], Hashable], ...] = (
    lambda fault: (fault.code, fault.message, fault.line_text.strip()),
    lambda fault: (fault.code, fault.message),
    # The message of an old error changes when a type that it names is renamed.
    lambda fault: (fault.code, fault.line_text.strip(), fault.flagged),
)


@dataclass(frozen=True)
class NewError:
    path: str
    line: int
    message: str
    hint: str = ""
    """What would mend it."""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message[:_LONGEST_MESSAGE].rstrip('.')}."

    @property
    def for_the_model(self) -> str:
        return f"{self} {self.hint}".strip()


@dataclass
class TypeReport:
    errors: list[NewError] = field(default_factory=list)
    verdicts: list[str] = field(default_factory=list)
    """What judged the change and what did not, as in "Types: ty, no new errors"."""

    def told(self, wording: Callable[[NewError], str] = str) -> list[str]:
        rows = [wording(error) for error in self.errors[:_MOST_TOLD]]
        if rest := self.errors[_MOST_TOLD:]:
            files = ", ".join(list(dict.fromkeys(error.path for error in rest))[:_MOST_TOLD])
            rows.append(f"And {len(rest)} more, in {files}.")
        return rows


def check_types(
    judges: Judges,
    before: Workspace,
    after: Workspace,
    changes: Sequence[FileChange],
    *,
    with_dependents: bool = True,
) -> TypeReport:
    report, by_server = TypeReport(), dict[Server, list[FileChange]]()
    for change in changes:
        for name in dict.fromkeys([change.source.name, change.destination.name]):
            if server := _judge_of(judges, name):
                by_server.setdefault(server, []).append(change)
            elif language_of(name):
                kind = posixpath.splitext(name)[1]
                report.verdicts.append(f"Types: not checked, no language server is set for {kind}")
    for server, own in by_server.items():
        try:
            errors, verdict = _check(judges, server, (before, after), own, with_dependents)
        except UnavailableError as error:
            errors, verdict = [], f"not checked, {error}"
        report.errors += errors
        report.verdicts.append(f"Types: {verdict}")
    report.verdicts = list(dict.fromkeys(report.verdicts)) or ["Types: not checked, it is no code"]
    return report


def _judge_of(judges: Judges, name: str) -> Server | None:
    by_manifest = (each for each in judges.servers if posixpath.basename(name) in each.manifests)
    return server_for(judges.servers, name) or next(by_manifest, None)


def _check(
    judges: Judges,
    server: Server,
    states: tuple[Workspace, Workspace],
    changes: Sequence[FileChange],
    with_dependents: bool,
) -> tuple[list[NewError], str]:
    """The old state is asked only about the files that have errors in the new one."""
    before, after = states
    origins = {change.destination.name: change.source.name for change in changes}
    with judges.bench(after, server) as bench:
        client = bench.client(server, after)
        files = client.files
        changed = [name for name in files if name in origins]
        client.open(changed)
        now = client.faults(_reach(client, changed, changes) if with_dependents else changed)
        passed_over = [name for name in changed[:_MOST_OPENED] if _passes_over(client, name)]
        faulty = {origins.get(name, name) for name, faults in now.items() if faults}
        faulty |= (
            {change.source.name for change in changes} if faulty & {*origins.values()} else set()
        )
        known = bench.baseline(server, before).faults
        if unknown := faulty - known.keys():
            client = bench.client(server, before)
            known |= {name: [] for name in unknown}
            known |= client.faults(unknown.intersection(client.files))
        # A package that is not installed is no fault of the change, if other files import it too.
        absent = {f.message for each in known.values() for f in each if f.code in server.not_found}
        new = [
            fault
            for fault in _new_faults(now, known, origins)
            if fault.message not in absent and fault.code not in server.untyped
        ]
        client = bench.client(server, after) if new and unknown else client
        errors = [
            NewError(
                *fault.start[:2], fault.message, hint_for(client, fault) if n < _MOST_TOLD else ""
            )
            for n, fault in enumerate(new)
        ]
    if changed and passed_over == changed and not errors:
        return [], f"not checked, {server.title} is set to pass over {', '.join(passed_over)}"
    verdict = f"{server.title}, {len(errors) or 'no'} new error{'' if len(errors) == 1 else 's'}"
    if with_dependents and len(now) < len(files):
        verdict += f" in the nearest {len(now)} of {len(files)} files"
    if passed_over:
        verdict += f"; it is set to pass over {', '.join(passed_over)}"
    old = (fault for name in changed for fault in now[name] if fault not in new)
    if missing := sorted(
        {f.flagged.strip("\"'") for f in old if f.code in server.not_found + server.untyped}
    ):
        verdict += f"; it cannot find {', '.join(missing[:5])}, so uses of that are unchecked"
    return errors, verdict


def _reach(client: Client, changed: list[str], changes: Sequence[FileChange]) -> list[str] | None:
    """The files to ask about. Of many, those first that spell a name which the change touches."""
    if client.checks_everything:
        return None
    others = [name for name in client.files if name not in changed]
    least, most = _ALWAYS_CHECKED, _MOST_CHECKED
    if not client.takes_requests_for_errors:
        least = most = _MOST_OPENED
    if len(others) <= least:
        return [*changed, *others]
    touched = {name for change in changes for name in _names_touched(change)}
    counts = {
        name: len(touched.intersection(_WORD.findall("\n".join(client.lines(name)))))
        for name in others
    }
    others.sort(key=lambda name: -counts[name])
    holding = sum(count > 0 for count in counts.values())
    return [*changed, *others[: min(max(holding, least), most)]]


def _names_touched(change: FileChange) -> set[str]:
    source = change.source
    names = set(_WORD.findall(source.text)) - set(_WORD.findall(change.result))
    names.update(_WORD.findall(posixpath.basename(module_of(source.name))))
    for member in members(source.name, source.lines):
        if any(member.first <= hunk.end and hunk.start < member.last for hunk, _ in change.hunks):
            names.add(member.name)
    return names


def _passes_over(client: Client, name: str) -> bool:
    """As with `@ts-nocheck`, a project without `checkJs`, or Go for another platform."""
    if not client.server.wrong_line:
        return False
    lines = [*client.lines(name), client.server.wrong_line]
    with client.supposing(name, lines):
        return not client.faults([name])[name]


def _new_faults(
    now: dict[str, list[Fault]], known: dict[str, list[Fault]], origins: dict[str, str]
) -> list[Fault]:
    """The changed files count as one, since code moves between them with its errors."""
    new = _unmatched(
        [fault for name in origins for fault in now.get(name, ())],
        [fault for name in origins.values() for fault in known.get(name, ())],
    )
    for name in sorted(now.keys() - origins.keys()):
        new += _unmatched(now[name], known[name]) if now[name] else []
    return new


def _unmatched(faults: list[Fault], earlier: list[Fault]) -> list[Fault]:
    for key in _KEYS:
        faults, earlier = _less(faults, earlier, key), _less(earlier, faults, key)
    return sorted(faults, key=lambda fault: fault.start)


def _less(
    faults: list[Fault], others: list[Fault], key: Callable[[Fault], Hashable]
) -> list[Fault]:
    """Each of the others takes away one that is like it."""
    counts, left = Counter(map(key, others)), []
    for fault in faults:
        counts[key(fault)] -= 1
        if counts[key(fault)] < 0:
            left.append(fault)
    return left
