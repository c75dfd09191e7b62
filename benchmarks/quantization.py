"""Size, speed and perplexity on code of each type that an import can make.

python -m benchmarks.quantization FILE.gguf …
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.sources import source_release
from deskmate.engine.decoding import measure
from deskmate.engine.loading import LoadedModel, load
from deskmate.engine.messages import EngineConfig

FILES = ("_auth.py", "_decoders.py", "_multipart.py", "_urlparse.py", "_content.py", "_utils.py")
START, LENGTH, UNSCORED = 600, 384, 128


def losses(model: LoadedModel, text: str) -> list[float]:
    """Of a passage's tokens, past the imports, and once the model has had some context."""
    tokens, context = model.vocabulary.encode(text)[START : START + LENGTH + 1], model.context
    context.keep(0)
    context.evaluate(tokens[:UNSCORED], lambda: False)
    found = []
    for start in range(UNSCORED, LENGTH, UNSCORED):
        rows = context.evaluate(tokens[start : start + UNSCORED], lambda: False, UNSCORED)
        for logits, token in zip(rows, tokens[start + 1 :], strict=False):
            found.append(float(np.log(np.exp(logits - logits[token], dtype=np.float64).sum())))
    return found


def row(file: Path) -> str:
    root = source_release("httpx==0.27.2") / "httpx"
    model = load(EngineConfig(str(file), window=1024))
    speed = measure(model.context, model.context.batch, 32, lambda: False)
    found = [loss for name in FILES for loss in losses(model, (root / name).read_text("utf-8"))]
    sizes = f"{file.stat().st_size / 1e9:.2f} | {speed.prompt:.0f} | {speed.output:.1f}"
    return f"| {file.stem} | {sizes} | {np.exp(np.mean(found)):.3f} |"


if __name__ == "__main__":
    print("| File | GB | Prompt tokens/s | Generated tokens/s | Perplexity |\n" + "|---" * 5 + "|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # a model is never unloaded
        for line in pool.map(row, map(Path, sys.argv[1:])):
            print(line, flush=True)
