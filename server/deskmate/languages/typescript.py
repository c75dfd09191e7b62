"""Gets TypeScript's native server into Deskmate's own folder, with the user's npm."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from deskmate.errors import DeskmateError
from deskmate.folders import Folders

VERSION = "7.1.2"
SUFFIXES = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
OFFER = f"Download TypeScript {VERSION} with npm (30 MB), so that Deskmate can check types?"

_PATIENCE_SECONDS = 300


def program(folders: Folders) -> str | None:
    return _program_in(_folder(folders))


def can_install() -> bool:
    return shutil.which("npm") is not None


def install(folders: Folders) -> None:
    """npm runs in a folder of ours, so no workspace's `.npmrc` has a say."""
    if not (npm := shutil.which("npm")):
        raise DeskmateError("npm is not on PATH. Install Node.js, and try again.")
    folders.languages.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folders.languages) as staging:
        (prefix := Path(staging, "prefix")).mkdir()
        command = [npm, "install", f"typescript@{VERSION}", "--prefix", ".", "--include=optional"]
        command += ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        try:
            done = subprocess.run(
                command,
                cwd=prefix,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PATIENCE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise DeskmateError(f"npm did not get TypeScript in {_PATIENCE_SECONDS} s.") from None
        if done.returncode or not _program_in(prefix):
            said = " ".join(done.stderr.decode(errors="replace").split())[:300]
            raise DeskmateError(
                f"npm could not get TypeScript: {said or 'no build for this system'}"
            )
        if not program(folders):  # else another window was quicker
            shutil.rmtree(_folder(folders), ignore_errors=True)
            prefix.rename(_folder(folders))


def _folder(folders: Folders) -> Path:
    return folders.languages / f"typescript-{VERSION}"


def _program_in(prefix: Path) -> str | None:
    found = prefix.glob("node_modules/@typescript/typescript-*/lib/tsc*")
    return next((str(file) for file in found if file.name in ("tsc", "tsc.exe")), None)
