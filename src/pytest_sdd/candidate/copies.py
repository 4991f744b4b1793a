"""Writing a tree to a folder, byte for byte, and noticing what is touched there."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from pytest_sdd.candidate.tree import EXECUTABLE, SUBMODULE, SYMLINK, Tree, parents
from pytest_sdd.contract.patterns import is_within
from pytest_sdd.errors import NotRun

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def write_copy(tree: Tree, folder: Path, omitted: tuple[str, ...] = ()) -> None:
    """Fill an empty folder. Bytecode caches are left out, since Python would run them in place of their source.

    Nothing is ever written through a symlink: each folder on the way is one that was made here, and no call replaces
    what exists.
    """
    made = {""}
    for path, (mode, oid) in tree.entries.items():
        if _is_bytecode_cache(path) or any(is_within(path, hidden) for hidden in omitted):
            continue
        if not {"", ".", "..", ".git"}.isdisjoint(path.lower().split("/")):
            raise NotRun(f"The candidate holds the path {path!r}, which git would not check out.", "Remove it.")
        target = f"{folder}/{path}"
        try:
            if path.rpartition("/")[0] not in made:
                for parent in reversed(parents(path)):
                    if parent not in made:
                        os.mkdir(f"{folder}/{parent}")
                        made.add(parent)
            if mode == SUBMODULE:
                os.mkdir(target)
            elif mode == SYMLINK:
                os.symlink(tree.read_blob(oid), os.fsencode(target))
            else:
                write_new(target, tree.read_blob(oid), 0o755 if mode == EXECUTABLE else 0o644)
        except (OSError, ValueError) as error:
            raise NotRun(f"{path!r} cannot be written to the clean copy: {error}.") from error


def write_new(path: str, content: bytes, mode: int = 0o644) -> None:
    with open(os.open(path, _NEW_FILE, mode), "wb") as file:
        file.write(content)


def _is_bytecode_cache(path: str) -> bool:
    return "__pycache__" in path and "__pycache__" in path.split("/") and path.endswith((".pyc", "__pycache__"))


def watch(folder: Path, paths: Iterable[str]) -> Callable[[], tuple[str, ...]]:
    """Give a function that lists which of these files have been touched since. No process can set a ctime back."""
    before = {path: _identity(f"{folder}/{path}") for path in paths}
    return lambda: tuple(path for path, identity in before.items() if _identity(f"{folder}/{path}") != identity)


def _identity(path: str) -> tuple[int, ...] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size
