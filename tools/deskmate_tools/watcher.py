"""Knows which of a workspace's files have changed, so that a request need not look at them all."""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

import watchfiles
from watchfiles._rust_notify import WatchfilesRustInternalError

from deskmate_tools.gitignore import RULE_FILES
from deskmate_tools.hidden import IGNORE_FILE
from deskmate_tools.walking import NEVER_SEARCHED
from deskmate_tools.workspace import Listing, Workspace

_RULES = (*RULE_FILES, IGNORE_FILE)
_OWN_RULES = ".git/info/exclude"
# Linux needs a watch for each folder, ignored ones too if it is left to find them.
_BY_FOLDER = sys.platform == "linux"
_FEW = 50  # with more files coming and going, one walk over all is quicker
_RETRY_SECONDS, _ABSENT_SECONDS = 1.0, 0.2


class Watcher:
    """An event only means "look at this path again". Where it is unsure, it claims nothing."""

    def __init__(
        self,
        view: Callable[[], Workspace],
        changed: Callable[[], None],
        warn: Callable[[str], None],
    ) -> None:
        self._new_view, self._on_change, self._warn = view, changed, warn
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._suspects: set[str] | None = None
        self.listing: Listing | None = None
        """None while the files have to be listed afresh."""
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        with self._lock:
            if not self._thread.ident:
                self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def take(self) -> tuple[Listing | None, set[str] | None]:
        """The listing, and the files that changed since the last call. None is any file."""
        with self._lock:
            suspects, self._suspects = self._suspects, set() if self.listing else None
            return self.listing, suspects

    def close(self) -> None:
        self._stop.set()
        if self._thread.ident:
            self._thread.join(2)

    def _view(self) -> Workspace:
        view = self._new_view()
        view.is_abandoned = self._stop.is_set
        return view

    def _run(self) -> None:
        view = self._view()
        try:
            listing = view.listing
            while listing.complete and not self._stop.is_set():
                listing = self._watch(view.root, listing)
                while not view.root.is_dir() and not self._stop.wait(_ABSENT_SECONDS):
                    pass  # it may be cloned again
            cause = "it has too many files"
        except Exception as error:  # the library raises several kinds, and so can an ignore file
            cause = str(error).partition("\n")[0][:200].rstrip(".")
        self._publish(None)
        if not self._stop.is_set():
            self._warn(f"{view.root} cannot be watched ({cause}), so each search checks its files.")

    def _watch(self, root: Path, watched: Listing) -> Listing:
        """Until the folders change. Returns the listing to watch next."""
        folders = [root, *(root / name for name in watched.folders if _BY_FOLDER)]
        folders += [rules] if _BY_FOLDER and (rules := (root / _OWN_RULES).parent).is_dir() else []
        known: set[str] | None = None
        batches = watchfiles.watch(
            *folders,
            watch_filter=None,
            debounce=300,
            step=30,
            stop_event=self._stop,
            rust_timeout=30,
            yield_on_timeout=True,
            recursive=not _BY_FOLDER,
            ignore_permission_denied=True,
        )
        try:
            identity = root.stat().st_ino
            for events in batches:
                if root.stat().st_ino != identity:  # moved away, with the watches on it
                    break
                if known is None:  # the watches stand, so nothing after this walk can be missed
                    listing = self._view().listing
                    if listing.folders != watched.folders:
                        return listing
                    known, inside = set(listing.paths), {"", *listing.folders}
                    self._publish(listing)
                touched = _relative(root, events)
                # A watch goes with its folder, even if one of the same name is there by now.
                if any(
                    k == watchfiles.Change.deleted and (n in inside or n == ".") for k, n in touched
                ):
                    break
                if moved := {n for k, n in touched if _changes_listing(root, n, k, known, inside)}:
                    if len(moved) > _FEW or any(n.endswith((*_RULES, _OWN_RULES)) for n in moved):
                        break
                    listing = self._view().relisted(listing, moved)
                    self._publish(listing)
                    if listing.folders != watched.folders or not listing.complete:
                        return listing
                    known = set(listing.paths)
                if changed := known.intersection(name for _, name in touched):
                    with self._lock:
                        if self._suspects is not None:
                            self._suspects |= changed
                    self._on_change()
        except FileNotFoundError:  # a folder went before it could be watched
            pass
        except WatchfilesRustInternalError as error:
            if "Unable to decode path" not in str(error):  # one name that is not UTF-8 ends a watch
                raise
            self._publish(None)
            self._stop.wait(_RETRY_SECONDS)
        finally:
            batches.close()
        self._publish(None)
        return watched if self._stop.is_set() else self._view().listing

    def _publish(self, listing: Listing | None) -> None:
        listing = None if self._stop.is_set() else listing  # its walk may have been cut short
        with self._lock:
            self.listing, self._suspects = listing, None
        if listing:
            self._on_change()


def _relative(
    root: Path, events: Iterable[tuple[watchfiles.Change, str]]
) -> list[tuple[watchfiles.Change, str]]:
    return [(kind, os.path.relpath(path, root).replace(os.sep, "/")) for kind, path in events]


def _changes_listing(
    root: Path, name: str, kind: watchfiles.Change, files: set[str], folders: set[str]
) -> bool:
    folder, _, last = name.rpartition("/")
    if folder not in folders or last in NEVER_SEARCHED:
        return name == _OWN_RULES
    if last in _RULES:
        return True
    if name in files:  # a save through a temporary file shows as deleted and added
        return (root / name).is_symlink() or not (root / name).is_file()
    return kind != watchfiles.Change.modified and (name in folders or (root / name).exists())
