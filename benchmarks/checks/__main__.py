"""How well and how quickly types judge a proposal. It needs no model.

python -m benchmarks.checks [slips] [releases]
"""

import argparse
import itertools
import json
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.checks.projects import check_out, release
from benchmarks.sources import with_typescript
from deskmate.assistant.proposals.type_checks import with_types_checked
from deskmate.edits.checks import propose
from deskmate.edits.proposal import Proposal, Source
from deskmate.edits.text import lines_of
from deskmate.edits.working_copy import WorkingCopy
from deskmate.languages.judges import Judges
from deskmate.languages.pool import Pool
from deskmate.settings import Settings
from deskmate_tools.workspace import Workspace

_SLIPS = Path(__file__).parents[1] / "data" / "slips.jsonl"
# The first two publish a release for each merged change. Those of the others hold a few.
_RELEASES = {
    "hypothesis==": "6.122.0 6.122.1 6.122.2 6.122.3 6.122.4 6.122.5 6.122.6 6.122.7 6.123.0 "
    "6.123.1 6.123.2 6.123.3 6.123.4 6.123.5 6.123.6 6.123.7 6.123.8 6.123.9 6.123.10",
    "@tanstack/query-core@": "5.66.11 5.67.0 5.67.1 5.67.2 5.67.3 5.68.0 5.69.0 5.69.2 5.70.0 "
    "5.71.0 5.71.1 5.71.3 5.71.5 5.71.10 5.72.0 5.72.1 5.72.2 5.73.3 5.74.0 5.74.2 5.74.3 "
    "5.74.4 5.74.7 5.74.9 5.75.0 5.75.4 5.75.5 5.75.6 5.75.7 5.76.0",
    "flask==": "3.1.0 3.1.1 3.1.2",
    "httpx==": "0.28.0 0.28.1",
    "django==": "5.1.7 5.1.8 5.1.9 5.1.10 5.1.11",
}


def checked(pool: Pool, root: Path, texts: Mapping[str, str | None]) -> Proposal:
    """As a turn does it, with a new look at the workspace."""
    workspace, copy = Workspace(root), WorkingCopy()
    for name, text in texts.items():
        exists = (root / name).exists()
        was = workspace.read(workspace.locate(name)) if exists else ""
        source = Source(name, "", was, exists=exists)
        copy = copy.deleted(source) if text is None else copy.written(source, lines_of(text))
    return with_types_checked(propose(copy.changes()), Judges(pool, Settings()), workspace)


def run_slips(folder: Path) -> None:
    cases = [json.loads(line) for line in _SLIPS.read_text("utf-8").splitlines()]
    caught: Counter[bool] = Counter()
    for number, (pin, own) in enumerate(itertools.groupby(cases, lambda case: case["project"])):
        root, seconds, found, megabytes = check_out(pin, folder / str(number)), [], 0, 0.0
        with closing(Pool(with_typescript())) as pool:
            for case in own:
                lines = (root / case["path"]).read_text("utf-8").split("\n")
                if case["old"] not in lines[case["line"] - 1]:
                    raise SystemExit(f"This case does not fit its file: {case}")
                lines[case["line"] - 1] = lines[case["line"] - 1].replace(case["old"], case["new"])
                began = time.monotonic()
                proposal = checked(pool, root, {case["path"]: "\n".join(lines)})
                seconds.append(time.monotonic() - began)
                megabytes = max(megabytes, _megabytes_of_servers())
                found += bool(proposal.problems)
                caught[bool(proposal.problems)] += 1
                if not proposal.problems:
                    print(f"  missed {case['path']}:{case['line']} {case['new']}")
        print(
            f"{pin}: {found} of {len(seconds)}. First check {seconds[0]:.1f} s, then median "
            f"{statistics.median(seconds[1:]):.2f} and most {max(seconds[1:]):.2f} s. "
            f"Server {megabytes:.0f} MB"
        )
    print(f"Slips caught: {caught[True]} of {caught.total()}")


def run_releases(folder: Path) -> None:
    warned: Counter[bool] = Counter()
    for number, (old, new) in enumerate(_steps()):
        root = check_out(old, folder / f"release-{number}" / old.replace("/", "-"))
        if texts := _changed_code(root, release(new)):
            with closing(Pool(with_typescript())) as pool:
                proposal = checked(pool, root, texts)
            warned[bool(proposal.warnings)] += 1
            print(f"{new}, {len(texts)} files: {proposal.checks[-1]}")
            for warning in proposal.warnings[:4]:
                print(f"  {warning}")
    print(f"Real changes with a warning: {warned[True]} of {warned.total()}")


def _steps() -> Iterator[tuple[str, str]]:
    for package, versions in _RELEASES.items():
        yield from itertools.pairwise(package + version for version in versions.split())


def _changed_code(root: Path, newer: Path) -> dict[str, str | None]:
    """Of the package's own source, and of its tests."""
    tops = "src", "tests", root.name.partition("=")[0]
    was, now = (
        {
            file.relative_to(folder).as_posix(): file.read_text("utf-8", "replace")
            for top in tops
            for file in (folder / top).rglob("*.[pt][ys]*")
            if file.suffix in (".py", ".ts", ".tsx")
        }
        for folder in (root, newer)
    )
    return {name: now.get(name) for name in was | now if was.get(name) != now.get(name)}


def _megabytes_of_servers() -> float:
    return (
        sum(child.memory_info().rss for child in psutil.Process().children(recursive=True)) / 2**20
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["slips", "releases"])
    with tempfile.TemporaryDirectory() as scratch:
        for part in parser.parse_args().parts:
            {"slips": run_slips, "releases": run_releases}[part](Path(scratch).resolve())
