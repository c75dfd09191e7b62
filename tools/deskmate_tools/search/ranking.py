"""Orders chunks: by their words, fused with their meaning, then by what else is known."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from deskmate_tools.search.chunks import Chunk
from deskmate_tools.search.entries import Entry
from deskmate_tools.search.evidence import Evidence, Scores
from deskmate_tools.search.imports import module_of
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.passages import Match, Matcher
from deskmate_tools.search.query import Query
from deskmate_tools.search.word_vectors import WordVectors

# Each signal's weight for a question and for a report. A question is answered by a passage; a
# report's words are spread over a file.
_QUESTION, _REPORT = 0, 1
WEIGHTS = {
    "passage": (1.0, 1.0),
    "quoted": (0.1, 0.25),
    "more": (0.0, 0.7),
    "text": (0.2, 0.2),
    "names": (0.4, 0.4),
    "path": (0.1, 0.5),
    "title": (0.0, 0.8),
    "title_path": (0.0, 0.4),
    "defines": (0.35, 0.3),
    "mentioned": (0.6, 0.35),
    "traceback": (0.6, 0.15),
    "imported": (0.25, 0.7),
    "size": (0.0, 1.2),
    "tested": (0.25, 0.0),
    "akin": (0.9, 0.0),
    "at_hand": (0.1, 0.2),
}
_OF_WORDS = ("passage", "quoted", "more", "text", "names", "path", "title", "title_path")
# Tests and change logs repeat the code's words without saying how it works.
PRIORS = {
    Kind.SOURCE: (1.0, 1.0),
    Kind.DOCS: (0.78, 0.65),
    Kind.OTHER: (0.85, 0.65),
    Kind.TEST: (0.55, 0.55),
    Kind.HISTORY: (0.55, 0.55),
}
_WANTED = 1.5
_SAME_FILE_AGAIN = (0.97, 0.6)
_RANK_OFFSET = 10


@dataclass(frozen=True)
class Hit:
    path: str
    chunk: Chunk
    score: float
    coverage: float
    """The share of the query's weight that the chunk holds."""
    named: bool
    """Whether it defines an identifier that the query spells out."""
    similarity: float
    """Of its vector to the query's. 0 if it is not among the nearest."""


@dataclass(frozen=True)
class Nearest:
    similarity: Mapping[int, float]
    """By digest."""
    coverage: float
    """The share of the workspace that has vectors."""
    words: WordVectors | None = None
    """They stand in for the vectors that are not there yet."""


def rank(
    query: Query,
    evidence: Evidence,
    nearest: Nearest,
    signals: Mapping[str, tuple[float, float]] = WEIGHTS,
    priors: Mapping[Kind, tuple[float, float]] = PRIORS,
) -> list[Hit]:
    """The benchmark passes other `signals` and `priors`, to show what each stage adds."""
    matcher, column = Matcher(query, evidence.weights), _REPORT if query.is_report else _QUESTION
    pairs = ((entry, matcher.match(entry)) for entry in evidence.entries)
    pointed_at = {*evidence.files["mentioned"], *evidence.files["traceback"]}
    kept = [
        (entry, match)
        for entry, match in pairs
        if match.score or entry.digest in nearest.similarity or entry.path in pointed_at
    ]
    if not kept:
        return []
    best = max(match.score for _, match in kept) or 1
    passages = [(entry.path, match.score / best) for entry, match in kept]
    files = {**evidence.files, "more": _more(passages), "tested": _tested(passages)}
    weights = {name: both[column] for name, both in signals.items()}
    if query.wants:  # these lead to the source, and something else is asked for
        weights |= dict.fromkeys(("defines", "imported", "tested"), 0)
    prior = {kind: _WANTED if kind == query.wants else priors[kind][column] for kind in Kind}

    def of_file(path: str, *, words: bool) -> float:
        chosen = (name for name in files if (name in _OF_WORDS) == words)
        return sum(weights[name] * files[name].get(path, 0) for name in chosen)

    paths = {entry.path for entry, _ in kept}
    worded, known = ({p: of_file(p, words=words) for p in paths} for words in (True, False))
    most_quoted = max(20, *(match.quoted for _, match in kept))
    by_words = [
        weights["passage"] * match.score / best
        + weights["quoted"] * match.quoted / most_quoted
        + weights["akin"] * (1 - nearest.coverage) * akin
        + worded[entry.path]
        for (entry, match), akin in zip(kept, _kinship(query, kept, nearest), strict=True)
    ]
    fused = _fuse(query, [entry for entry, _ in kept], by_words, nearest)
    scored = sorted(
        (
            (
                -(score + known[entry.path]) * prior[kind_of(entry.path)],
                entry.path,
                entry.chunk.line,
                i,
            )
            for i, ((entry, _), score) in enumerate(zip(kept, fused, strict=True))
        )
    )
    seen, hits = Counter[str](), []
    for negative, path, _, index in scored:
        entry, match = kept[index]
        score = -negative * _SAME_FILE_AGAIN[column] ** seen[path]
        similarity = nearest.similarity.get(entry.digest, 0)
        hits.append(Hit(path, entry.chunk, score, match.coverage, match.named, similarity))
        seen[path] += 1
    return sorted(hits, key=lambda hit: -hit.score)


def _more(passages: Sequence[tuple[str, float]]) -> Scores:
    """How well a file's next best chunks match."""
    by_file = defaultdict(list)
    for path, score in passages:
        by_file[path].append(score)
    return {path: sum(sorted(own, reverse=True)[1:4]) / 3 for path, own in by_file.items()}


def _tested(passages: Sequence[tuple[str, float]]) -> Scores:
    """A test file says in other words what the file of its name does."""
    best = defaultdict[str, float](float)
    for path, score in passages:
        if kind_of(path) == Kind.TEST:
            best[_subject(path)] = max(best[_subject(path)], score)
    return {path: best[_subject(path)] for path, _ in passages if kind_of(path) == Kind.SOURCE}


def _subject(path: str) -> str:
    stem = posixpath.basename(module_of(path))
    return re.sub(r"^test_?|[._-]?(test|spec)s?$", "", stem.lower()).strip("_")


def _kinship(query: Query, kept: Sequence[tuple[Entry, Match]], nearest: Nearest) -> list[float]:
    if nearest.words is None or query.is_report:
        return [0.0] * len(kept)
    texts = [f"{entry.title} {entry.body[:600]}" for entry, _ in kept]
    return nearest.words.similarities(" ".join(query.emphasis), texts)


def _fuse(
    query: Query, entries: Sequence[Entry], by_words: list[float], nearest: Nearest
) -> list[float]:
    """Weighted reciprocal rank fusion.

    The fused order takes over the keyword scores, best to best. So the signals that are added
    later weigh the same with vectors and without.
    """
    if not nearest.similarity:
        return by_words
    spells_code = query.is_report or any(sure >= 1 for sure in query.names.values())
    by_meaning = [nearest.similarity.get(entry.digest, 0) for entry in entries]
    fused = [0.0] * len(entries)
    for scores, weight in (
        (by_words, 1),
        (by_meaning, nearest.coverage * (0.4 if spells_code else 1)),
    ):
        # Within each kind of file, or a hundred like tests would push all else down both lists.
        places = Counter[Kind]()
        for index in sorted(range(len(entries)), key=lambda i: -scores[i]):
            if scores[index]:
                kind = kind_of(entries[index].path)
                places[kind] += 1
                fused[index] += weight / (_RANK_OFFSET + places[kind])
    result = [0.0] * len(entries)
    for kind in Kind:
        own = [i for i, entry in enumerate(entries) if kind_of(entry.path) == kind]
        scores = sorted((by_words[i] for i in own), reverse=True)
        for index, score in zip(sorted(own, key=lambda i: -fused[i]), scores, strict=True):
            result[index] = score or by_meaning[index]
    return result
