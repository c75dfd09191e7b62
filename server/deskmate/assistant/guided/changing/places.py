"""Finds the definitions that a clause is about, and the lines in them that are worth rewriting."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from deskmate.assistant.context.focus import file_named
from deskmate.assistant.context.targets import Target
from deskmate.assistant.context.working_files import WorkingFiles
from deskmate.assistant.guided.wording.clauses import Clause
from deskmate.edits.proposal import Source
from deskmate.edits.refactoring.members import Member, members
from deskmate.edits.refactoring.narrowing import best_statements, tests_with
from deskmate_tools.errors import ToolError
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.terms import terms, words

_LONGEST_CLASS, _LONGEST_FUNCTION = 20, 70  # lines that are rewritten whole
_LEAST_COVERAGE = 0.15
_CONSTRUCTORS = ("__init__", "constructor")


@dataclass(frozen=True)
class Found:
    path: str
    member: Member
    source: Source = field(compare=False)

    @property
    def target(self) -> Target:
        return Target(self.source, self.member.first, self.member.last)


class Places:
    def __init__(self, files: WorkingFiles, request: str, near: Sequence[str]) -> None:
        """Of several definitions of a name, one in a file that is `near` is meant."""
        self._files, self._request, self._near = files, request, near

    def files_in(self, clause: Clause) -> list[str]:
        named = (file_named(self._files.workspace, path) for path in clause.paths)
        return list(dict.fromkeys(filter(None, named)))

    def members_of(self, path: str) -> list[Found]:
        return self.members_in(self._files.open(path, may_be_new=True))

    def members_in(self, source: Source) -> list[Found]:
        return [Found(source.name, each, source) for each in members(source.name, source.lines)]

    def tests_of(self, names: Sequence[str], paths: Sequence[str]) -> list[Target]:
        """The tests that have one of the names, in these files or else in any."""
        holding = [p for name in names for p in self._files.searcher.holding(terms(name)[0])]
        found = []
        for path in dict.fromkeys(paths or [p for p in holding if kind_of(p) == Kind.TEST]):
            source = self._files.open(path)
            found += [Target(source, *lines) for lines in tests_with(path, source.lines, names)]
        return found

    def all_named(self, name: str) -> list[Found]:
        """`name` may be dotted, with a class, a module or a variable before it."""
        owner, _, last = name.rpartition(".")
        found = []
        for path in dict.fromkeys(path for path, _ in self._files.searcher.defining(last)):
            with contextlib.suppress(ToolError):
                found += [each for each in self.members_of(path) if each.member.name == last]
        owned = [
            f
            for f in found
            if owner and f.member.owner.lower().endswith(owner.rpartition(".")[2].lower())
        ]
        is_a_class = owner.rpartition(".")[2][:1].isupper()
        return owned if owned or is_a_class else found

    def named(self, name: str) -> Found | None:
        """The likeliest, or None if nothing tells it from the next."""

        def rank(found: Found) -> tuple[bool, ...]:
            is_owned = found.member.owner in words(self._request)
            is_source = kind_of(found.path) == Kind.SOURCE and not found.path.endswith(
                (".d.ts", ".pyi")
            )
            return found.path in self._near, is_source, is_owned, not found.member.owner

        ranked = sorted(self.all_named(name), key=rank, reverse=True)
        return ranked[0] if ranked and rank(ranked[0]) not in map(rank, ranked[1:]) else None

    def subjects(self, clause: Clause) -> list[Found]:
        """A plain word counts only where nothing is written as code."""
        files = clause.paths
        names = [n for n in clause.names if not n.only_refers]
        names = [
            n for n in names if not any(p.endswith(n.spelling) and self._is_file(p) for p in files)
        ]
        found = self._each([n.spelling for n in names if n.is_code])
        plain = self._each([n.spelling for n in names if not n.is_code])
        return found or [each for each in plain if each.member.kind != "constant"][:2]

    def examples(self, clause: Clause) -> list[Found]:
        return self._each([n.spelling for n in clause.names if n.only_refers and n.is_code])

    def by_search(self, text: str, within: str | None = None) -> Target | None:
        hits = self._files.searcher.search(text, 30, within).hits
        hits = [h for h in hits if within or (kind_of(h.path) == Kind.SOURCE and h.chunk.head)]
        if not hits or (not within and hits[0].coverage < _LEAST_COVERAGE):
            return None
        hit = hits[0]
        around = [
            f
            for f in self.members_of(hit.path)
            if f.member.first <= hit.chunk.end_line <= f.member.last
        ]
        if around and around[-1].member.kind == "function":
            return self.narrowed(around[-1], text)
        return Target(self._files.open(hit.path), hit.chunk.line, hit.chunk.end_line)

    def narrowed(self, found: Found, text: str, *, to_constructor: bool = False) -> Target:
        """A class to the member that fits the text best, and a long function to some statements."""
        member, lines = found.member, found.source.lines
        is_class, size = member.kind == "class", member.last - member.first + 1
        if size <= (_LONGEST_CLASS if is_class else _LONGEST_FUNCTION):
            return found.target
        weights = self._files.searcher.search(text, 1).weights
        weights = {
            term: weight for term, weight in weights.items() if term not in terms(member.name)
        }

        def fit(each: Found) -> tuple[bool, float]:
            held = set(terms("\n".join(each.target.lines)))
            is_meant = to_constructor and each.member.name in _CONSTRUCTORS
            score = sum(
                w * (1 + (t in terms(each.member.name))) for t, w in weights.items() if t in held
            )
            return is_meant, score

        inner = [f for f in self.members_of(found.path) if f.member.owner == member.title]
        if methods := [each for each in inner if each.member.kind == "function"]:
            return self.narrowed(max(methods, key=fit), text)
        if size <= _LONGEST_FUNCTION:
            return found.target
        return Target(
            found.source, *best_statements(found.path, lines, member.first, member.last, weights)
        )

    def _each(self, names: Iterable[str]) -> list[Found]:
        found = list(dict.fromkeys(filter(None, map(self.named, list(names)[:10]))))
        owners = {each.member.owner for each in found}
        return [each for each in found if each.member.title not in owners]

    def _is_file(self, word: str) -> bool:
        return file_named(self._files.workspace, word) is not None
