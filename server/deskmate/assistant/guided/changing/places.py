"""Finds the definitions that a request is about, and the lines in them that are worth rewriting."""

import contextlib
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from deskmate.assistant.guided.changing.scanning import STUBS, lines_with
from deskmate.assistant.guided.wording.clauses import Clause, Verb, quotations_in
from deskmate.assistant.prompt.focus import file_named, files_named
from deskmate.assistant.prompt.mentions import paths_in
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.edits.members import Member, members
from deskmate.edits.proposal import Source
from deskmate.edits.refactoring.narrowing import narrowed, statement_at
from deskmate.edits.target import Target
from deskmate_tools.errors import ToolError
from deskmate_tools.search.kinds import PROSE, Kind, kind_of
from deskmate_tools.search.terms import words
from deskmate_tools.syntax import language_of

_LEAST_COVERAGE = 0.15
_LINES_AT_THE_END, _MOST_LITERALS = 20, 3


@dataclass(frozen=True)
class Found:
    path: str
    member: Member
    source: Source = field(compare=False)

    @property
    def target(self) -> Target:
        return Target(self.source, self.member.first, self.member.last)


@dataclass
class Job:
    """One thing that is asked for."""

    clause: Clause
    before: list[Clause] = field(default_factory=list)
    after: list[Clause] = field(default_factory=list)
    """The clauses that lead up to it, and those that say more of it."""
    subject: Found | None = None
    """What it is about, if none of them names anything."""

    def text(self, new_name: str = "") -> str:
        own = self.clause.about(new_name) if new_name else self.clause.text
        parts = [*(each.text for each in self.before), own, *(each.text for each in self.after)]
        return " ".join([*(p if p[-1] in ".?!;:" else f"{p}." for p in parts[:-1]), parts[-1]])


class Places:
    def __init__(self, files: WorkingFiles, request: str, current_file: str = "") -> None:
        self._files, self._said = files, set(words(request))
        self._near = (*(f"/{path}" for path, _, _ in paths_in(request)), f"/{current_file}")

    def files_in(self, clause: Clause, *, may_be_new: bool = False) -> list[str]:
        """A name that no file has is a file's only with a folder, or a suffix of code."""
        found = []
        for path in clause.paths:
            is_a_path = "/" in path or (language_of(path) and not path[0].isupper())
            there = self._likeliest(files_named(self._files.workspace, path), clause)
            found.append(there or (path if may_be_new and is_a_path else ""))
        return list(dict.fromkeys(filter(None, found)))

    def _likeliest(self, paths: list[str], clause: Clause) -> str | None:
        """Of files with one name, the one that the user is in, or that has what they name."""
        if len(paths) < 2:
            return next(iter(paths), None)
        homes = {each.path for name in clause.names for each in self._all_named(name.spelling)}
        near = [p for p in paths if p in homes] or [p for p in paths if f"/{p}" == self._near[-1]]
        if len(near) != 1:
            raise ToolError(f"Several files have that name. Name one of: {', '.join(paths[:6])}")
        return near[0]

    def new_file_in(self, clause: Clause) -> Source | None:
        named = [
            *self.files_in(clause, may_be_new=True),
            *(p for p in clause.paths if p.endswith(PROSE)),
        ]
        source = self._files.open(named[0], may_be_new=True) if named else None
        return source if source and not source.exists else None

    def members_of(self, path: str) -> list[Found]:
        return _members(self._files.open(path, may_be_new=True))

    def around(self, target: Target) -> list[Found]:
        """The outermost first."""
        return [
            f for f in _members(target.source) if f.member.first <= target.first <= f.member.last
        ]

    def named(self, name: str) -> Found | None:
        """The likeliest definition, or None if nothing tells it from the next."""

        def rank(found: Found) -> tuple[bool, ...]:
            member, is_near = found.member, f"/{found.path}".endswith(self._near)
            return (
                not found.path.endswith(STUBS),
                is_near,
                kind_of(found.path) == Kind.SOURCE,
                member.owner in self._said,
                not member.owner,
                member.kind != "constant",
            )

        ranked = sorted(self._all_named(name), key=rank, reverse=True)
        return ranked[0] if ranked and rank(ranked[0]) not in map(rank, ranked[1:]) else None

    def stubs_of(self, title: str) -> list[Source]:
        """The files that declare a class's types."""
        return [each.source for each in self._all_named(title) if each.path.endswith(STUBS)]

    def subjects(self, clause: Clause) -> list[Found]:
        """A plain word counts only where nothing is written as code."""
        names = [name for name in clause.names if not name.only_refers]
        found = self._each(name.spelling for name in names if name.is_code)
        return (
            found
            or [
                f
                for f in self._each(name.spelling for name in names)
                if f.member.kind != "constant"
            ][:2]
        )

    def examples(self, clause: Clause) -> list[Found]:
        return self._each(
            name.spelling for name in clause.names if name.only_refers and name.is_code
        )

    def targets(self, job: Job, *, is_whole: bool) -> list[Target]:
        """Lines that are named, else definitions that are, else the best match of a search."""
        clauses, text = [job.clause, *reversed(job.before), *job.after], job.text()
        lines = [
            (file_named(self._files.workspace, p), line) for p, line, _ in paths_in(text) if line
        ]
        if at_lines := [self._at(path, line, line, text) for path, line in lines if path and line]:
            return list(dict.fromkeys(at_lines))
        subjects = next(
            filter(None, map(self.subjects, clauses)), [job.subject] if job.subject else []
        )
        files = [path for clause in clauses for path in self.files_in(clause)]
        if job.clause.verb == Verb.DELETE and files and files[-1] not in [f.path for f in subjects]:
            subjects, files = [], files[-1:]  # it is to go from that file
        if any(each.path in files for each in subjects):  # a class from elsewhere is only used
            subjects = [f for f in subjects if f.path in files or f.member.kind != "class"]
        if not (subjects or files) and (spelt := self._by_spelling(job)):
            return spelt
        if subjects and (not files or any(map(language_of, files))):
            return [
                each.target
                if is_whole
                else self._narrowed(each, text, job.clause.means_the_constructor)
                for each in subjects
            ]
        found = [self.by_search(text, path) for path in files] or [self.by_search(text)]
        return [target for target in found if target]

    def spelling(self, name: str, text: str) -> list[Target]:
        """Every place that has the word, whatever it means there."""
        lines = lines_with(self._files, re.compile(rf"\b{re.escape(name)}\b"))
        return list(dict.fromkeys(self._near_line(path, number, text) for path, number in lines))

    def by_search(self, text: str, within: str | None = None) -> Target | None:
        hits = self._files.searcher.search(text, 30, within).hits
        hits = [h for h in hits if within or (kind_of(h.path) == Kind.SOURCE and h.chunk.head)]
        if hits and hits[0].coverage >= _LEAST_COVERAGE:
            return self._at(hits[0].path, hits[0].chunk.line, hits[0].chunk.end_line, text)
        if source := self._files.open(within) if within else None:
            return Target(source, max(len(source.lines) - _LINES_AT_THE_END, 1), len(source.lines))
        return None

    def _by_spelling(self, job: Job) -> list[Target]:
        """The few places of a string that the user quotes, or of a name that nothing defines."""
        text = job.text()
        names = [n.spelling for n in job.clause.names if n.is_code and not n.only_refers]
        patterns = [
            *(f"['\"]{re.escape(quoted)}['\"]" for quoted in quotations_in(text)),
            *(rf"\b{re.escape(name)}\b" for name in names),
        ]
        for pattern in map(re.compile, sorted(patterns, key=len, reverse=True)[:_MOST_LITERALS]):
            lines = list(itertools.islice(lines_with(self._files, pattern), _MOST_LITERALS + 1))
            if 0 < len(lines) <= _MOST_LITERALS:
                return list(dict.fromkeys(self._near_line(path, n, text) for path, n in lines))
        return []

    def _near_line(self, path: str, line: int, text: str) -> Target:
        """Outside a definition with its neighbours, so that a reply can also leave it out."""
        found = self._at(path, line, line, text)
        if any(each.member.kind != "constant" for each in self.around(found)):
            return found
        last = min(found.last + 2, len(found.source.lines))
        return Target(found.source, max(found.first - 2, 1), last)

    def _at(self, path: str, first: int, last: int, text: str) -> Target:
        source = self._files.open(path)
        around = self.around(Target(source, last, last))
        if around and around[-1].member.kind != "class":
            best = self._narrowed(around[-1], text, False)
            is_missed = first == last and not best.first <= first <= best.last
            return Target(source, *statement_at(path, source.lines, first)) if is_missed else best
        return Target(source, min(first, len(source.lines)), min(last, len(source.lines)))

    def _narrowed(self, found: Found, text: str, to_constructor: bool) -> Target:
        weights = self._files.searcher.search(text, 1).weights
        return Target(
            found.source,
            *narrowed(found.path, found.source.lines, found.member, weights, to_constructor),
        )

    def _all_named(self, name: str) -> list[Found]:
        """`name` may have a class, a module or a variable before it."""
        *_, owner, last = f".{name}".split(".")
        found = []
        for path in dict.fromkeys(path for path, _ in self._files.searcher.defining(last)):
            with contextlib.suppress(ToolError):
                found += [each for each in self.members_of(path) if each.member.name == last]
        owned = [
            each for each in found if owner and each.member.owner.lower().endswith(owner.lower())
        ]
        return owned if owned or owner[:1].isupper() else found

    def _each(self, names: Iterable[str]) -> list[Found]:
        """Where a class is named with one of its members, the member is meant."""
        found = list(dict.fromkeys(filter(None, map(self.named, list(names)[:10]))))
        return [each for each in found if all(each.member.title != f.member.owner for f in found)]


def _members(source: Source) -> list[Found]:
    return [Found(source.name, each, source) for each in members(source.name, source.lines)]
