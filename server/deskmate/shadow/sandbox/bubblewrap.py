"""The sandbox of Linux. It needs bubblewrap 0.7, and so does without the overlays of 0.11."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from deskmate.shadow.sandbox.box import Box
from deskmate.shadow.sandbox.limits import MOST_PROCESSES, MOST_WRITTEN
from deskmate.shadow.sandbox.toolchain import secrets_among

_SYSTEM = ("usr", "bin", "sbin", "lib*", "nix/store")
_SETTINGS = (
    *("alternatives", "ld.so.*", "localtime", "os-release", "passwd", "group", "hosts", "services"),
    *("protocols", "nsswitch.conf", "mime.types", "fonts", "ssl/certs", "ssl/openssl.cnf"),
    *("pki/ca-trust", "java*", "python3*"),
)
_TREE = "/.deskmate-tree"
# The limit counts the sandbox's own processes only if it is set inside. dash calls it -p.
_START = (
    f"{{ ulimit -u {2 * MOST_PROCESSES} || ulimit -p {2 * MOST_PROCESSES}; }} 2>/dev/null; "
    f'cp -RPp {_TREE}/. . && exec "$@"'
)


def command(program: str, box: Box, words: Sequence[str]) -> list[str]:
    mounts = dict(_mounts(box))
    options = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    for place in sorted(mounts, key=lambda place: len(place.parts)):  # a folder, then what is in it
        options += [*mounts[place], str(place)]
    options += ["--remount-ro", "/dev", "--remount-ro", "/"]
    options += ["--chdir", str(box.layer.place if box.layer else box.folder)]
    start = ["/bin/sh", "-c", _START, "sh"] if box.layer else []
    return [program, *options, "--", *start, *words]


def _mounts(box: Box) -> Iterator[tuple[Path, list[str]]]:
    """Of two for one place, the later counts."""
    scratch = ["--size", str(MOST_WRITTEN), "--tmpfs"]
    system = [path for pattern in _SYSTEM for path in Path("/").glob(pattern)]
    system += [path for pattern in _SETTINGS for path in Path("/etc").glob(pattern)]
    for path in (*system, *box.readable):
        yield path, ["--ro-bind-try", str(path)]
    for path in secrets_among(box.readable):
        yield path, ["--size", "4096", "--tmpfs"] if path.is_dir() else ["--ro-bind", "/dev/null"]
    yield Path("/proc"), ["--proc"]
    yield Path("/dev"), ["--dev"]
    for place in {Path("/tmp"), Path("/dev/shm"), Path.home()} - {Path("/")}:
        yield place, scratch
    for path in box.writable:
        yield path, ["--bind", str(path)]
    if layer := box.layer:
        yield Path(_TREE), ["--ro-bind", str(layer.tree)]
        yield layer.place, scratch
        for name, folder in layer.inside.items():
            yield layer.place / name, ["--ro-bind", str(folder)]
