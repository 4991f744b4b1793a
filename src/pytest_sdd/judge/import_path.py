"""Ordering `sys.path` so that no file of a checkout can stand in for a library of the judge's."""

import os
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

# Asked for now, since sysconfig imports a module, and `is_installed` is called in the middle of imports.
_PYTHONS = (sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"))


def is_installed(path: Path) -> bool:
    """Whether the path belongs to Python or to a regular install."""
    return bool({"site-packages", "dist-packages"}.intersection(path.parts)) or any(map(path.is_relative_to, _PYTHONS))


def put_installed_first(without: Iterable[os.PathLike[str]] = ()) -> None:
    dropped = set(map(os.fspath, without))
    kept = (entry for entry in sys.path if entry not in dropped or _is_own_library(entry))
    sys.path[:] = sorted(kept, key=lambda entry: not _is_own_library(entry))


def _is_own_library(entry: str) -> bool:
    path = Path(entry)
    return is_installed(path) and any(map(path.is_relative_to, (sys.prefix, sys.base_prefix)))
