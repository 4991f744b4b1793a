"""Notices, from outside the sandbox, which files a command has touched."""

import contextlib
import os
import struct
import sys
import weakref
from pathlib import Path
lazy import ctypes

from pytest_sdd.candidate.tree import parents
from pytest_sdd.errors import NotRun

_IN_MOVE_SELF = 0x800
_EVENT = struct.Struct("iIII")
_OVERFLOW = -1


class Watch:
    """No process can set a ctime back. A folder that is swapped and put back leaves none, so inotify hears of that."""

    def __init__(self, top: Path, paths: tuple[str, ...], earlier: tuple[str, ...]) -> None:
        """`earlier` are those of `paths` that were changed before this command."""
        self._top = top
        self._earlier = frozenset(earlier)
        self._before = {path: _identity(f"{top}/{path}") for path in paths}
        self._folders: dict[int, str] = {}
        if folders := {folder for path in paths for folder in parents(path) if folder and sys.platform == "linux"}:
            self._listen(folders)

    def disturbed(self) -> tuple[str, ...]:
        moved = self._moved()
        return tuple(
            path
            for path, identity in self._before.items()
            if path in self._earlier
            or _identity(f"{self._top}/{path}") != identity
            or (moved and not moved.isdisjoint(parents(path)))
        )

    def _listen(self, folders: set[str]) -> None:
        libc = ctypes.CDLL(None)
        self._events = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._events >= 0:
            self._close = weakref.finalize(self, os.close, self._events)
        for folder in folders:
            if os.path.isdir(place := f"{self._top}/{folder}"):
                self._folders[libc.inotify_add_watch(self._events, os.fsencode(place), _IN_MOVE_SELF)] = folder
        if min(self._folders, default=0) < 0:
            raise NotRun(
                "The suite's folders cannot be watched: this user's inotify limits are used up.",
                "Raise fs.inotify.max_user_instances and fs.inotify.max_user_watches.",
            )

    def _moved(self) -> set[str]:
        if not self._folders:
            return set()
        events = b""
        with contextlib.suppress(BlockingIOError):
            while True:
                events += os.read(self._events, 4096 * _EVENT.size)
        self._close()
        names = self._folders | {_OVERFLOW: ""}
        return {
            names[key] for key, mask, _, _ in _EVENT.iter_unpack(events) if mask & _IN_MOVE_SELF or key == _OVERFLOW
        }


def _identity(path: str) -> list[tuple[int, ...]]:
    """Of the file, and of its target if it is a link."""
    found: list[tuple[int, ...]] = []
    with contextlib.suppress(OSError):
        for look in (os.lstat, os.stat):
            status = look(path)
            found.append((status.st_ino, status.st_ctime_ns, status.st_size))
    return found
