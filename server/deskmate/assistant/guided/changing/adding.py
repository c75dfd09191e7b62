"""A new definition: where it belongs, what the model is shown, and where its reply goes."""

import posixpath
import re
from dataclasses import dataclass

from deskmate.assistant.actions.placements.placement import Placement, with_imports
from deskmate.assistant.context.targets import Target
from deskmate.assistant.context.working_files import WorkingFiles
from deskmate.assistant.guided.changing.places import Found, Places
from deskmate.assistant.guided.wording.clauses import Clause, Verb
from deskmate.edits import python
from deskmate.edits.checks import RejectedError
from deskmate.edits.layout import dedented, fitted
from deskmate.edits.proposal import FileChange, Source
from deskmate.edits.refactoring.members import Kind, abridged, likeness, members, members_in_reply
from deskmate.edits.reply import new_text
from deskmate.edits.text import Lines
from deskmate_tools.search.kinds import Kind as FileKind
from deskmate_tools.search.kinds import kind_of
from deskmate_tools.search.terms import query_terms, terms
from deskmate_tools.syntax import language_of


@dataclass(frozen=True)
class Addition:
    name: str
    """Empty for a new file that is asked for by its name alone."""
    kind: Kind
    home: Source
    owner: str
    siblings: list[Found]
    """The most alike first."""


def addition_in(
    clause: Clause, places: Places, files: WorkingFiles, users: list[str]
) -> Addition | None:
    """`users` are the files of the request's other places."""
    if clause.verb != Verb.ADD:
        return None
    subjects, examples = places.subjects(clause), places.examples(clause)
    paths = [
        *places.files_in(clause),
        *(p for p in clause.paths if language_of(p) and p[0] != p[0].upper() or "/" in p),
    ]
    names = [
        n
        for n in clause.names
        if not n.only_refers and not any(p.endswith(n.spelling) for p in paths)
    ]
    name = next((n for n in names if n.is_code), None) or next(
        (n for n in names if n.kind == "function" and n.has_noun), None
    )
    holder = subjects[0] if subjects else None
    if name and "." in name.spelling:
        holder = places.named(name.spelling.rpartition(".")[0]) or holder
    new = name.spelling.rpartition(".")[2] if name else ""
    if not (name and name.kind) or any(
        each.member.name == new
        for each in subjects
        if "." in name.spelling or not each.member.owner
    ):
        empty = [source for p in paths[:1] if not (source := files.open(p, may_be_new=True)).exists]
        return Addition("", "function", empty[0], "", []) if empty else None
    is_member = holder is not None and holder.member.kind == "class" and name.kind != "class"
    is_plain_word = name.kind == "function" and not name.has_noun
    if holder and (holder.member.kind == "constant" or (is_plain_word and not is_member)):
        return None  # an entry of that constant, or a parameter of that function
    owner = holder.member.title if holder and is_member else ""
    kin = [each for each in examples if each.member.kind == name.kind]
    owner = owner or (kin[0].member.owner if kin else "")
    homes = [*([holder.path] if holder and is_member else []), *paths, *(each.path for each in kin)]
    homes += [*_homes_of_the_alike(new, files, users), *(each.path for each in subjects), *users]
    if not homes and (found := places.by_search(clause.text)):
        homes.append(found.source.name)
    if not homes:
        return None
    asked = set(query_terms(clause.text))

    def alikeness(each: Found) -> tuple[bool, int, int]:
        shared = asked.intersection(terms("\n".join(each.target.lines)))
        return each in kin, likeness(new, each.member.name), len(shared)

    home = files.open(homes[0], may_be_new=True)
    peers = [
        f
        for f in places.members_of(home.name)
        if (f.member.owner, f.member.kind) == (owner, name.kind)
    ]
    peers = [f for f in peers if f.member.name.startswith("_") == new.startswith("_")] or peers
    return Addition(
        new, name.kind, home, owner, sorted(reversed(peers), key=alikeness, reverse=True)
    )


def placement_of(addition: Addition, places: Places) -> tuple[Target, Placement]:
    """After the last of its family. Only the definition is taken from the reply."""
    source, name, lines = addition.home, addition.name, addition.home.lines
    around = [f for f in places.members_of(source.name) if f.member.owner == addition.owner]
    holder = next(
        (f for f in places.members_of(source.name) if f.member.title == addition.owner), None
    )
    best = addition.siblings[:1]
    family = [
        f
        for f in addition.siblings
        if likeness(name, f.member.name) >= likeness(name, best[0].member.name)
    ]
    last = max(
        family or (around if addition.kind != "constant" else []),
        key=lambda f: f.member.last,
        default=None,
    )
    is_python = python.is_python(source.name)
    at = (
        last.member.last
        if last
        else holder.member.last - (not is_python)
        if holder
        else _after_imports(source, around)
    )
    gap = 0 if addition.kind == "constant" and last else 1 + (is_python and not addition.owner)
    shown = [f for f in around if f.member.name in ("__init__", "constructor") and f not in best]
    shown += addition.siblings[: 3 if addition.kind == "constant" else 1]
    texts = ["\n".join(abridged(dedented(each.target.lines))) for each in shown]
    target = Target(source, at + 1, at)

    def place(reply: str) -> FileChange:
        given = dedented(new_text(reply, []))
        imports, _ = python.take_imports(given, [])
        found = [
            m
            for m in members_in_reply(source.name, given, is_member=bool(addition.owner))
            if m.name == name
        ]
        if not found:
            raise RejectedError(f"it does not define {name}")
        depth = last.target.lines[:1] if last else [f"{'    '}x"] if holder else []
        new = fitted(dedented(given[found[0].first - 1 : found[0].last]), depth, lines)
        return with_imports(source, [Lines(at, at, (*[""] * (gap if at else 0), *new))], imports)

    head = next((s for f in best for s in dedented(f.target.lines) if f.member.name in s), "")
    opening = head.partition(best[0].member.name)[0] if best and not head.startswith("@") else None
    start = (
        ""
        if opening is None
        else re.sub(r"\b(async|static|get|set|default|private) ", "", opening) + name
    )
    options = {
        "reply_start": f"```{target.language}\n{start}",
        "reply_end": "\n```",
        "max_tokens": 400,
    }
    return target, Placement(target.fenced("\n\n".join(texts).split("\n")), place, options)


def model_file(source: Source, files: WorkingFiles, text: str) -> str | None:
    """A short file from the folder of a new one, to show how those are written."""
    folder, suffix = posixpath.dirname(source.name), posixpath.splitext(source.name)[1]
    hits = files.searcher.search(text, 100).hits
    beside = [
        h.path for h in hits if posixpath.dirname(h.path) == folder and h.path.endswith(suffix)
    ]
    return next((path for path in beside if 3 < len(files.workspace.lines(path)) <= 30), None)


def _homes_of_the_alike(name: str, files: WorkingFiles, users: list[str]) -> list[str]:
    """The files that define most names like it."""
    searcher, scores = files.searcher, dict[str, int]()
    paths = {path for term in terms(name) for path in searcher.holding(term)[:100]}
    for path in sorted(p for p in paths if kind_of(p) == FileKind.SOURCE)[:100]:
        tops = [m for m in members(path, files.project().lines_of(path) or []) if not m.owner]
        scores[path] = sum(likeness(name, m.name) >= 2 for m in tops)
    least = 2 if users else 1
    return sorted(
        (p for p in scores if scores[p] >= least), key=lambda p: (-scores[p], p not in users)
    )


def _after_imports(source: Source, around: list[Found]) -> int:
    first = around[0].member.start_with_comments(source.lines) - 1 if around else len(source.lines)
    return next((n for n in range(first, 0, -1) if source.lines[n - 1].strip()), 0)
