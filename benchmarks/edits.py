"""Small edit tasks, each decided by a check: python -m benchmarks.edits [NAME...]

It runs what the model wrote, in a temporary folder.
"""

import asyncio
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bare import open_model
from benchmarks.client import Client, Json, serving
from deskmate.edits.python import compile_error
from deskmate.model.chat import ChatModel

BARE_REQUESTS = {
    "fix": "Rewrite this code to fix the problem: ",
    "docstring": "Rewrite this code with a docstring added.",
    "annotate": "Rewrite this code with type annotations added.",
    "simplify": "Rewrite this code to be simpler.",
    "edit": "Rewrite this code: ",
    "chat": "Rewrite this code: ",
    "tests": "Write pytest tests for this code, which is in the module `mod`.",
    "explain": "Explain this code.",
    "summarize": "Summarize this code.",
    "commit": "Write a commit message for this diff.",
}
ANSWERS = ("explain", "summarize", "commit")


@dataclass(frozen=True)
class Result:
    action: str
    solved: bool
    offered: bool
    parses: bool
    body_changed: bool
    seconds: float


def prepare(task: Json, root: Path) -> None:
    root.mkdir()
    write(root, task["files"])
    if "staged" in task:
        git = ["git", "-c", "user.name=x", "-c", "user.email=x@example.org"]
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
            subprocess.run([*git, *command], cwd=root, check=True)
        write(root, task["staged"])
        subprocess.run(["git", "add", "."], cwd=root, check=True)


def write(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (root / name).write_text(text, "utf-8")


async def with_deskmate(client: Client, task: Json, root: Path) -> tuple[dict[str, str], str]:
    action, instruction = task["action"], task.get("instruction", "")
    params: Json = {"workspace": root.as_uri()}
    if action != "chat":
        params["textDocument"] = {"uri": (root / next(iter(task["files"]))).as_uri()}
    if lines := task.get("lines"):
        start, end = ({"line": line, "character": 0} for line in (lines[0] - 1, lines[1]))
        is_cursor = action in ("fix", "docstring", "annotate", "tests")
        params["range"] = {"start": start, "end": start if is_cursor else end}
    if "diagnostic" in task:
        params["diagnostics"] = [{"range": params["range"], "message": task["diagnostic"]}]
    turn = await client.chat(
        instruction if action == "chat" else f"/{action} {instruction}", **params
    )
    files = turn["proposal"]["files"] if "proposal" in turn else []
    return {file["path"]: file["after"] for file in files}, turn["answer"]


async def bare(model: ChatModel, task: Json, root: Path) -> tuple[dict[str, str], str]:
    """The whole file in one prompt, and the reply's first code block taken as it is."""
    action, (name, text) = task["action"], next(iter(task["files"].items()))
    if action == "commit":
        text = subprocess.check_output(["git", "diff", "--cached"], cwd=root, text=True)
    request = BARE_REQUESTS[action] + task.get("instruction", task.get("diagnostic", ""))
    reply = (await model.ainvoke(f"{request}\n\n```\n{text}```", max_tokens=400)).text
    block = re.search(r"```\w*\n(.*?)(```|\Z)", reply, re.DOTALL)
    written = {"test_mod.py" if action == "tests" else name: block[1] if block else reply}
    return {} if action in ANSWERS else written, reply


def judge(task: Json, root: Path, files: dict[str, str], answer: str, seconds: float) -> Result:
    write(root, files)
    checker = [sys.executable, "-B", str(Path(__file__).with_name("edit_check.py"))]
    given = json.dumps({"task": task, "answer": answer})
    try:
        done = subprocess.run(
            checker, cwd=root, input=given, capture_output=True, text=True, timeout=60
        )
        verdict = done.stdout.rstrip().rpartition("\n")[2]
    except subprocess.TimeoutExpired:
        verdict = "wrong"
    parses = not any(compile_error(text) for name, text in files.items() if name.endswith(".py"))
    solved = verdict == "solved" and (bool(files) or task["action"] in ANSWERS)
    print(
        "solved" if solved else "FAILED",
        task["name"],
        repr(list(files.values()) or answer),
        flush=True,
    )
    return Result(task["action"], solved, bool(files), parses, verdict == "body changed", seconds)


def report(name: str, results: list[Result]) -> None:
    actions = dict.fromkeys(result.action for result in results)
    kinds = ([result.solved for result in results if result.action == a] for a in actions)
    print(
        f"{name}: {sum(r.solved for r in results)} of {len(results)} solved; "
        f"{sum(r.offered for r in results)} offered, "
        f"{sum(r.offered and not r.solved for r in results)} of them wrong, "
        f"{sum(not r.parses for r in results)} unparsable, "
        f"{sum(r.body_changed for r in results)} with a changed body; "
        f"median {statistics.median(r.seconds for r in results):.1f} s\n  "
        + ", ".join(f"{a} {sum(k)}/{len(k)}" for a, k in zip(actions, kinds, strict=True))
    )


async def main(names: list[str]) -> None:
    lines = (Path(__file__).parent / "data/edits.jsonl").read_text("utf-8").splitlines()
    tasks = [task for task in map(json.loads, lines) if not names or task["name"] in names]
    model = await open_model()
    results: dict[str, list[Result]] = {"Deskmate": [], "Bare prompt": []}
    with tempfile.TemporaryDirectory() as scratch:
        roots = {
            (way, t["name"]): Path(scratch, f"{way}-{t['name']}") for way in results for t in tasks
        }
        async with serving(list(roots.values())) as client:
            for way, found in results.items():
                for task in tasks:
                    prepare(task, root := roots[way, task["name"]])
                    started = time.monotonic()
                    run = (
                        with_deskmate(client, task, root)
                        if way == "Deskmate"
                        else bare(model, task, root)
                    )
                    files, answer = await run
                    found.append(judge(task, root, files, answer, time.monotonic() - started))
                report(way, found)
    print(f"{model.model} on {model.device}")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
