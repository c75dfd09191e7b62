"""Real packages as their developers have them: a checkout, with the dependencies installed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.sources import CACHE, npm_installation, npm_release, source_release

_PYTHON_NEEDS = {
    "flask": ["werkzeug==3.0.4", "jinja2==3.1.4", "click==8.1.7", "itsdangerous", "blinker"],
    "httpx": ["httpcore==1.0.5", "anyio==4.6.0", "certifi", "idna", "sniffio", "click", "rich"],
    "django": ["asgiref==3.8.1", "sqlparse==0.5.1"],
    "hypothesis": ["attrs==24.2.0", "sortedcontainers", "numpy<2.2"],
}
_SCRIPT_NEEDS = {"@reduxjs/toolkit": ["immer@10.1.1", "redux@5.0.1", "reselect@5.1.1"]}
_GO_NEEDS = {
    "github.com/spf13/cobra": ["golang-github-spf13-cobra-dev", "golang-github-spf13-pflag-dev"]
}
_STRICT = {"strict": True, "module": "preserve", "target": "esnext", "noEmit": True}


def release(pin: str) -> Path:
    """Its files alone. `pin` is PyPI's name==version, or npm's name@version."""
    return source_release(pin) if "==" in pin else npm_release(pin)


def check_out(pin: str, root: Path) -> Path:
    """A Go module goes by its path, and comes from Debian."""
    if pin in _GO_NEEDS:
        _go_module(pin, root)
    elif "==" in pin:
        shutil.copytree(release(pin), root)
        _python_environment(pin.partition("==")[0], root)
    else:
        shutil.copytree(release(pin) / "src", root / "src")
        (root / "tsconfig.json").write_text(json.dumps({"compilerOptions": _STRICT}))
        for need in _SCRIPT_NEEDS.get(pin.rpartition("@")[0], ()):
            shutil.copytree(npm_installation(need), root / "node_modules", dirs_exist_ok=True)
    return root


def _python_environment(name: str, root: Path) -> None:
    """With the project itself as an editable install."""
    made = CACHE / "environments" / name
    if not (made / "is-complete").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", made], check=True)
        needs = [*_PYTHON_NEEDS[name], "pytest==8.1.1"]
        subprocess.run([made / "bin/pip", "install", "--quiet", *needs], check=True)
        (made / "is-complete").touch()
    shutil.copytree(made, root / ".venv", symlinks=True)
    [site] = root.glob(".venv/lib/python*/site-packages")
    (site / f"{name}.pth").write_text(f"{root / 'src' if (root / 'src').is_dir() else root}\n")


def _go_module(module: str, root: Path) -> None:
    unpacked = CACHE / "sources" / "debian"
    modules = unpacked / "usr/share/gocode/src"
    if not (modules / module).exists():
        unpacked.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", "-qq", *_GO_NEEDS[module]], cwd=unpacked, check=True)
        for package in unpacked.glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, unpacked], check=True)
    shutil.copytree(modules / module, root, ignore=shutil.ignore_patterns("doc", "go.sum"))
    flags = "github.com/spf13/pflag"
    (root / "go.mod").write_text(
        f"module {module}\n\ngo 1.22\n\nrequire {flags} v1.0.5\n\n"
        f'replace {flags} => "{modules / flags}"\n'
    )
