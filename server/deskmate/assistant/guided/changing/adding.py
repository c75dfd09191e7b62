"""Whether a clause asks for a new definition or file, and where that belongs."""

import posixpath
import re
from collections import Counter

from deskmate.assistant.guided.changing.places import Found, Places
from deskmate.assistant.guided.changing.scanning import lines_with
from deskmate.assistant.guided.wording.clauses import Clause, Verb
from deskmate.assistant.proposals.working_files import WorkingFiles
from deskmate.edits.members import likeness
from deskmate.edits.placements.addition import Addition
from deskmate.edits.proposal import Source
from deskmate.edits.target import Target
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.terms import terms

_MOST_FILES, _LONGEST_PATTERN = 60, 60


def addition_in(
    clause: Clause,
    text: str,
    places: Places,
    files: WorkingFiles,
    users: list[str],
    anchor: Target | None,
) -> Addition | None:
    """`text` is all that is said of it, and `users` the files of the request's other places."""
    paths, subjects = places.files_in(clause, may_be_new=True), places.subjects(clause)
    names = [n for n in clause.names if not (n.only_refers or n.is_holder)]
    name = next((n for n in names if n.is_code or (n.has_noun and n.kind)), None)
    if clause.verb != Verb.ADD or name is None or name.kind is None:
        return None
    owner, _, new = name.spelling.rpartition(".")
    holders = [owner] if owner else [n.spelling for n in clause.names if n.is_holder]
    holder = next(filter(None, map(places.named, holders)), None)
    if anchor and not holder and name.kind == "function" and clause.means_a_method:
        holder = next((f for f in places.around(anchor) if f.member.kind == "class"), None)
    inside = holder.member.title if holder and holder.member.kind == "class" else ""
    may_be_assigned = owner and not inside and name.kind == "function"
    assigned = _last_assigned_to(owner, places, files) if may_be_assigned else None
    # Beside a definition, a bare word is a part of it, such as a parameter or an entry.
    is_bare = name.kind == "function" and not (name.has_noun or owner)
    is_in_a_value = holder and holder.member.kind == "constant" and not assigned
    is_a_part = (is_bare and subjects) or is_in_a_value
    if is_a_part or any((f.member.owner, f.member.name) == (inside, new) for f in subjects):
        return None
    example = next(
        (each for each in places.examples(clause) if each.member.kind == name.kind), assigned
    )
    if holder and inside and name.kind != "class":
        owner, homes = inside, [holder.path]
    elif example and not paths:
        owner, homes = example.member.owner, [example.path]
    else:
        users = [*(each.path for each in subjects), *users]
        owner, homes = "", paths or _homes_of_the_alike(new, places, files, users) or users
    if not homes and (found := places.by_search(text)):
        homes = [found.source.name]
    if not homes:
        return None
    home, weights = files.open(homes[0], may_be_new=True), files.searcher.search(text, 1).weights
    pattern = home if home.lines else _pattern_for(home, files, text)
    return Addition(
        new, name.kind, owner, home, pattern, weights, example.member.name if example else ""
    )


def _last_assigned_to(owner: str, places: Places, files: WorkingFiles) -> Found | None:
    """Without a class, JavaScript writes a method as `res.send = function`, or on a prototype."""
    head = re.compile(rf"^{re.escape(owner)}(\.prototype)?\.[\w$]+ *=")
    rows = set(lines_with(files, head))
    counts = Counter(path for path, _ in rows)
    members = places.members_of(max(sorted(counts), key=counts.__getitem__)) if counts else []
    own = (f for f in members if f.member.kind == "function" and (f.path, f.member.first) in rows)
    return max(own, key=lambda found: found.member.first, default=None)


def _pattern_for(new: Source, files: WorkingFiles, text: str) -> Source:
    """A short file from the same folder, that has to do with the request."""
    folder, suffix = posixpath.dirname(new.name), posixpath.splitext(new.name)[1]
    found = (hit.path for hit in files.searcher.search(text, 100).hits)
    beside = (files.open(p) for p in found if posixpath.dirname(p) == folder and p.endswith(suffix))
    return next((each for each in beside if len(each.lines) <= _LONGEST_PATTERN), new)


def _homes_of_the_alike(
    name: str, places: Places, files: WorkingFiles, users: list[str]
) -> list[str]:
    """The files that define most names like it. One alone does not outweigh where it is used."""
    holding = {path for term in terms(name) for path in files.searcher.holding(term)}
    paths = sorted(
        p for p in holding.intersection(files.workspace.listing.paths) if kind_of(p) == Kind.SOURCE
    )
    counts = {
        path: sum(
            likeness(name, f.member.name) >= 2
            for f in places.members_of(path)
            if not f.member.owner
        )
        for path in paths[:_MOST_FILES]
    }
    enough = [path for path, count in counts.items() if count > bool(users)]
    return sorted(enough, key=lambda path: (-counts[path], path not in users))
