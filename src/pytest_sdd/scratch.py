"""A run's temporary folder, which the next run clears if this one is killed."""

import contextlib
import fcntl
import os
import tempfile
from pathlib import Path
from typing import Self

from pytest_sdd.files import remove_tree

_PREFIX = "sdd-"
_CLAIM = ".claimed"


class Scratch:
    """A folder that is locked for as long as its owner lives.

    Other users may pass through it but not list it, since PostgreSQL runs as another user under root.
    """

    def __init__(self, parent: Path | None = None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)).resolve()
        self._lock = os.open(self.path, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        (self.path / _CLAIM).touch()
        self.path.chmod(0o711)

    def folder(self, label: str) -> Path:
        """Make a new private folder. Keep `label` short: a socket's whole path must fit in 107 bytes."""
        return Path(tempfile.mkdtemp(prefix=label, dir=self.path))

    def clear_abandoned(self) -> None:
        """Remove the folders of runs that died."""
        for claim in self.path.parent.glob(f"{_PREFIX}*/{_CLAIM}"):
            with contextlib.suppress(OSError):
                lock = os.open(claim.parent, os.O_RDONLY | os.O_NOFOLLOW)
                try:
                    if os.fstat(lock).st_uid == os.geteuid():
                        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        _remove(claim.parent)
                finally:
                    os.close(lock)

    def close(self) -> None:
        _remove(self.path)
        os.close(self._lock)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _remove(folder: Path) -> None:
    """The claim goes last, so that the next run can finish a removal that was cut short."""
    with contextlib.suppress(OSError):
        for name in set(os.listdir(folder)) - {_CLAIM}:
            remove_tree(folder / name)
        if set(os.listdir(folder)) <= {_CLAIM}:
            remove_tree(folder)
