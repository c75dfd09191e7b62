"""Collects from the index the chunks that may answer a query, and what speaks for their files."""

import math
import posixpath
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from deskmate_tools.search.entries import Entry, FileEntries
from deskmate_tools.search.imports import Modules, module_of
from deskmate_tools.search.index import FileFacts, Index
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.query import Query

Scores = dict[str, float]

_MOST_TERMS = 60
_CHUNKS_A_FILE = 4
_MOST_NAMESAKES, _MOST_DEFINITIONS, _MOST_NEAR = 30, 120, 150
_RECENT_SECONDS, _MOST_RECENT = 3600, 20


@dataclass(frozen=True)
class _Depth:
    """How much of the index is looked at."""

    postings: int
    """BM25 takes its time by the row, and common terms add least."""
    chunks: int
    files: int
    by_file_text: int


_FOR_A_QUESTION, _FOR_A_REPORT = _Depth(8_000, 50, 10, 100), _Depth(50_000, 120, 25, 400)


@dataclass(frozen=True)
class Evidence:
    weights: Scores
    """The query's terms, by how rare they are in this workspace and how much it stresses them."""
    unknown: list[str]
    """The query's terms that the workspace does not hold."""
    chunks: int
    entries: list[Entry]
    files: dict[str, Scores]
    """For each signal, its strength in each file, up to 1."""


def collect(
    index: Index,
    modules: Modules,
    query: Query,
    live: Mapping[str, FileEntries],
    near: Iterable[int],
    limit: int,
) -> Evidence:
    """`live` files are taken as they are given, not as the index has them. `near` are digests."""
    limits = _FOR_A_REPORT if query.is_report else _FOR_A_QUESTION
    size, depth, most = index.size(), limits.by_file_text, max(limits.chunks, limit)
    counts = {term: index.frequency(term) for term in list(query.emphasis)[:400]}
    weights = {
        term: math.log(1 + (size + 1) / (count + 0.5)) * query.emphasis[term]
        for term, count in counts.items()
    }
    known = sorted(filter(counts.get, counts), key=lambda term: -weights[term])[:_MOST_TERMS]
    stressed = [term for term in known for _ in range(max(round(query.emphasis[term]), 1))]
    defined, defining = _definitions(index, query)
    files = {
        "text": _scaled(index.best_files("text", stressed, depth)),
        "names": _scaled(index.best_files("names", stressed, depth)),
        "path": _scaled(index.best_files("path", stressed, depth)),
        "defines": defined,
        "title": _scaled(index.best_files("text", query.title, depth)),
        "title_path": _scaled(index.best_files("path", query.title, depth)),
        "mentioned": _mentioned(modules, query),
        "traceback": _traceback(modules, query),
    }
    likely = Counter[str]()
    for scores in files.values():
        likely.update({p: 2 * s if kind_of(p) == Kind.SOURCE else s for p, s in scores.items()})
    best_files = [path for path, _ in likely.most_common(limits.files)]
    ranked = index.best_chunks(_affordable(known, counts, limits.postings), 20 * most)
    chosen = _shortlist(ranked, best_files, query, most)
    entries = index.entries("id", {*chosen, *defining})
    bare = {*files["mentioned"], *files["traceback"]} - {entry.path for entry in entries}
    entries += index.entries("path", sorted(bare, key=lambda path: -likely[path])[:5])
    typed = [entry for read in live.values() for entry in read.entries]
    entries += index.entries("digest", near)[:_MOST_NEAR]
    entries = list(dict.fromkeys(e for e in entries if e.path not in live)) + typed

    about = index.files({*files["text"], *(entry.path for entry in entries)})
    files["imported"] = _imported(modules, files["text"], about)
    files["size"] = {path: min(math.log(facts.lines) / 8, 1) for path, facts in about.items()}
    files["at_hand"] = _recent(about) | dict.fromkeys(live, 1)
    unknown = [
        term
        for term, count in counts.items()
        if not count and not any(term in entry.body.split() for entry in typed)
    ]
    return Evidence(weights, unknown, size, entries, files)


def _affordable(known: list[str], counts: Mapping[str, int], room: int) -> list[str]:
    chosen = list[str]()
    for term in known:
        if counts[term] < room or len(chosen) < 2:
            chosen.append(term)
            room -= counts[term]
    return chosen


def _shortlist(
    ranked: list[tuple[int, str]], best_files: list[str], query: Query, most: int
) -> list[int]:
    """The best chunks of all, of the kind that is wanted, and of each likely file."""
    wanted = query.wants or Kind.SOURCE
    room = dict.fromkeys(best_files, _CHUNKS_A_FILE)
    chosen = [chunk for chunk, _ in ranked[:most]]
    chosen += [chunk for chunk, path in ranked if kind_of(path) == wanted][:most]
    for chunk, path in ranked:
        if room.get(path):
            room[path] -= 1
            chosen.append(chunk)
    return chosen


def _scaled(scores: Scores, floor: float = 1e-9) -> Scores:
    top = max([floor, *scores.values()])
    return {path: score / top for path, score in scores.items()}


def _definitions(index: Index, query: Query) -> tuple[Scores, list[int]]:
    """A name counts less the more files define it."""
    scores, chunks = defaultdict[str, float](float), list[int]()
    for name in sorted(query.names, key=lambda name: -query.names[name])[:150]:
        found = index.defining(name, 200)
        proper = {i: p for i, (p, c) in found.items() if c.title.rpartition(".")[2] == name}
        places = proper or {chunk: path for chunk, (path, _) in found.items()}
        paths = {path for path in places.values() if kind_of(path) == Kind.SOURCE}
        for path in paths:
            scores[path] += query.names[name] * (1 if proper else 0.5) / len(paths)
        if (
            query.names[name] > 0.5
            and len(places) <= _MOST_NAMESAKES
            and len(chunks) < _MOST_DEFINITIONS
        ):
            chunks += places
    return _scaled({path: math.sqrt(score) for path, score in scores.items()}, 1), chunks


def _files_named(modules: Modules, spelt: str) -> list[str]:
    """The longest stretch that names a file: of `/opt/lib/a/b.py` its end, of `a.b.C` its start."""
    if re.search(r"[/\\]", spelt):
        parts = module_of(spelt.replace("\\", "/")).split("/")
        tries = [parts[start:] for start in range(max(len(parts) - 1, 1))]
    else:
        same = [p for p in modules.named(module_of(spelt)) if posixpath.basename(p) == spelt]
        if same:
            return same
        parts = spelt.split(".")
        tries = [parts[:end] for end in range(len(parts), 1, -1)]
    return next(filter(None, (modules.named("/".join(each)) for each in tries)), [])


def _mentioned(modules: Modules, query: Query) -> Scores:
    scores: Scores = {}
    for spelt in query.paths[:200]:
        if not any(frame.endswith(spelt.replace("\\", "/")) for frame in query.frames):
            paths = _files_named(modules, spelt)
            scores |= {path: max(scores.get(path, 0), 1 / len(paths)) for path in paths}
    return _scaled(scores, 1) if len(scores) < 3 else _shared(scores, 2 / len(scores))


def _shared(scores: Scores, share: float) -> Scores:
    return {path: score * math.sqrt(share) for path, score in scores.items()}


def _traceback(modules: Modules, query: Query) -> Scores:
    paths = dict.fromkeys(p for frame in query.frames[:100] for p in _files_named(modules, frame))
    return {path: 1 / (1 + depth / 2) for depth, path in enumerate(paths)}


def _imported(modules: Modules, text: Scores, about: Mapping[str, FileFacts]) -> Scores:
    """The files that match best hand some of their score to those that they import."""
    scores = defaultdict[str, float](float)
    importers = Counter(name for facts in about.values() for name in facts.imports)
    for path in about.keys() & _best(text, 15):
        used = {p: n for n in about[path].imports for p in modules.named(n) if p != path}
        for other, name in used.items():  # what every file imports says little
            scores[other] += text[path] ** 2 / (len(used) * importers[name]) ** 0.3
    return _scaled(scores, 1)


def _recent(about: Mapping[str, FileFacts]) -> Scores:
    """If many files are new, it was a checkout and not the user's work."""
    ages = {
        path: abs(time.time() - facts.modified) / _RECENT_SECONDS for path, facts in about.items()
    }
    recent = {path: 1 - age for path, age in ages.items() if age < 1}
    return recent if len(recent) <= min(_MOST_RECENT, len(about) // 2) else {}


def _best(scores: Scores, count: int) -> list[str]:
    return sorted(scores, key=lambda path: -scores[path])[:count]
