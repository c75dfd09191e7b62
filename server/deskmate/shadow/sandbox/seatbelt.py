"""The sandbox of macOS. It has no loopback of its own, and cannot move a folder."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from deskmate.shadow.sandbox.box import Box
from deskmate.shadow.sandbox.toolchain import secrets_among

PROGRAM = "/usr/bin/sandbox-exec"

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/System/Library", "/System/Volumes/Preboot", "/dev", "/nix/store"),
    *("/Library/Developer", "/Library/Frameworks", "/Applications/Xcode.app", "/opt/homebrew"),
    *("/private/etc", "/private/var/db/timezone", "/private/var/select"),
)
_ALWAYS = """(version 1) (deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/")) (allow file-write-data (literal "/dev/null"))"""
# Standard input is a pipe from us, so it ends when we do.
_END_WITH_US = "exec 3<&0 </dev/null; (read _ <&3; kill -9 0) >/dev/null 2>&1 &"


def place_of(box: Box) -> Path:
    """Of its layer."""
    return box.folder.parent / "scratch" / "layer"


def command(box: Box, words: Sequence[str]) -> list[str]:
    """Paths are parameters of the profile, so that none can be read as a rule."""
    scratch, layer = place_of(box).parent, box.layer
    inside = layer.inside if layer else {}
    readable = [*map(Path, _SYSTEM), *box.readable, *inside.values(), box.folder]
    rules = [
        *(("allow file-read*", path) for path in readable),
        *(("allow file-read* file-write*", path) for path in (scratch, *box.writable)),
        *(("deny file-read*", path) for path in secrets_among(box.readable)),
    ]
    profile, parameters = [_ALWAYS], list[str]()
    for number, (rule, path) in enumerate(rules):
        profile.append(f'({rule} (subpath (param "P{number}")))')
        parameters += ["-D", f"P{number}={path.resolve()}"]
    steps = [["rm", "-rf", scratch], ["mkdir", scratch]]
    if layer:
        steps += [["cp", "-RPp", layer.tree, place_of(box)], ["cd", place_of(box)]]
        for name, folder in inside.items():
            steps += [["mkdir", "-p", Path(".", name).parent], ["ln", "-s", folder, f"./{name}"]]
    script = " && ".join(shlex.join(map(str, step)) for step in steps)
    script = (
        f'{_END_WITH_US if layer else ""} {script} && TMPDIR={shlex.quote(str(scratch))} exec "$@"'
    )
    return [PROGRAM, "-p", "\n".join(profile), *parameters, "/bin/sh", "-c", script, "sh", *words]
