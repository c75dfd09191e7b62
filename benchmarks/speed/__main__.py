"""Runs the rows in a home folder of their own, and prints the table."""

import argparse
import asyncio
import contextlib
import html
import math
import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.sources import source_release
from benchmarks.speed import against_peer, alone, turns
from benchmarks.speed.bench import Bench
from deskmate.cli.display import Display
from deskmate.engine.messages import Quit, Tune
from deskmate.errors import DeskmateError
from deskmate.folders import Folders
from deskmate.model.backend import engine_for
from deskmate.model_store.obtain import choose_model
from deskmate.model_store.store import ModelStore
from deskmate.settings import load_settings

ROWS = {
    "ask": turns.asking,
    "crowded": turns.crowded,
    "agent-edit": turns.agent_editing,
    "explain": against_peer.explaining,
    "edit": against_peer.editing,
    "call": against_peer.calling,
    "follow": alone.following_up,
    "cancel": alone.cancelling,
    "window": alone.second_window,
    "start": alone.starting,
}


def spread(values: list[float]) -> str:
    if not values:
        return ""
    figures = (each(values) for each in (min, statistics.median, max))
    low, middle, high = (f"{n:.0f}" if n >= 100 else f"{n:.3g}" for n in figures)
    return middle if low == high else f"{middle} ({low} to {high})"


def gains(bench: Bench, work: str) -> list[float]:
    """How many times faster we were, run by run."""
    pairs = zip(bench.figures[work, "ours"], bench.figures[work, "theirs"], strict=False)
    return [ours / theirs if "tokens/s" in work else theirs / ours for ours, theirs in pairs]


def plot(rows: dict[str, list[float]]) -> str:
    def x(gain: float) -> float:
        return round(400 + 48 * math.log2(gain), 1)

    height = 26 * len(rows) + 50
    parts = [f'<rect width="800" height="{height}" fill="white"/>']
    for tick in (1, 2, 4, 8, 16, 32, 64):
        parts.append(f'<path d="M{x(tick)} 8V{height - 40}" stroke="#ddd"/>')
        parts.append(f'<text x="{x(tick)}" y="{height - 26}" text-anchor="middle">{tick}</text>')
    for row, (work, values) in enumerate(rows.items()):
        y, middle = 26 * row + 22, statistics.median(values)
        label = html.escape(work.rpartition(",")[0].replace("`", ""))
        parts += [
            f'<text x="360" y="{y + 4}" text-anchor="end">{label}</text>',
            f'<path d="M{x(1)} {y}H{x(middle)}" stroke="#6b9bd1" stroke-width="14"/>',
            f'<path d="M{x(min(values))} {y}H{x(max(values))}" stroke="black"/>',
            f'<text x="{x(max(*values, 1)) + 6}" y="{y + 4}">{middle:.3g}</text>',
        ]
    parts.append(f'<text x="400" y="{height - 8}">Times as fast (median and range)</text>')
    frame = f'width="800" height="{height}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])


async def main(options: argparse.Namespace, home: str) -> None:
    folders = Folders.from_environment()
    name = load_settings(folders.settings).model
    model = await choose_model(ModelStore(folders.models), name, Display())
    os.environ.update(DESKMATE_HOME=home, DESKMATE_MODEL=str(model), DESKMATE_EMBEDDINGS="false")
    folders = Folders.from_environment()
    engine = engine_for(model, load_settings(folders.settings), folders)
    bench = Bench(options.program, model, engine, source_release("click==8.1.7"), options.runs)
    print("Flash attention is", "on" if await engine.request(Tune()) else "off", flush=True)
    with contextlib.suppress(DeskmateError):  # it holds from the engine's next start
        engine.ask(Quit())
    while engine.address.card.exists():
        await asyncio.sleep(0.1)
    try:
        for row in options.only or ROWS:
            await ROWS[row](bench)
    finally:
        with contextlib.suppress(DeskmateError):  # which is how an engine that has gone answers
            engine.ask(Quit())
    works = list(dict.fromkeys(work for work, _ in bench.figures))
    print("\n| Work | Deskmate | The other | Times as fast |\n|---|---|---|---|")
    for work in works:
        columns = bench.figures[work, "ours"], bench.figures[work, "theirs"], gains(bench, work)
        print(f"| {work} | {' | '.join(map(spread, columns))} |")
    if options.plot:
        options.plot.write_text(plot({w: gains(bench, w) for w in works if gains(bench, w)}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("program", type=Path, help="llama-server, from the binding's own source")
    parser.add_argument("--only", nargs="+", choices=ROWS)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--plot", type=Path, help="an SVG file to write")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        asyncio.run(main(parser.parse_args(), scratch))
