"""Writing a tree to a folder, byte for byte."""

import os
import stat
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from pytest_sdd.candidate.tree import EXECUTABLE, SUBMODULE, SYMLINK, Tree, parents
from pytest_sdd.contract.patterns import is_within
from pytest_sdd.errors import NotRun

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def write_copy(tree: Tree, folder: Path, omitted: tuple[str, ...] = ()) -> None:
    """Fill an empty folder.

    Nothing is ever written through a symlink: each folder on the way is one that was made here, and no call replaces
    what exists.
    """
    entries = {path: entry for path, entry in tree.entries.items() if is_copied(path, omitted)}
    made = {""}
    with closing(tree.stream_blobs([oid for mode, oid in entries.values() if mode != SUBMODULE])) as blobs:
        for path, (mode, _) in entries.items():
            if not {"", ".", "..", ".git"}.isdisjoint(path.lower().split("/")):
                raise NotRun(f"The candidate holds the path {path!r}, which git would not check out.", "Remove it.")
            try:
                if path.rpartition("/")[0] not in made:
                    for parent in reversed(parents(path)):
                        if parent not in made:
                            os.mkdir(f"{folder}/{parent}")
                            made.add(parent)
                _write_entry(f"{folder}/{path}", mode, blobs)
            except (OSError, ValueError) as error:
                raise NotRun(f"{path!r} cannot be written to the clean copy: {error}.") from error


def _write_entry(target: str, mode: str, blobs: Iterator[bytes]) -> None:
    if mode == SUBMODULE:
        os.mkdir(target)
    elif mode == SYMLINK:
        os.symlink(next(blobs), os.fsencode(target))
    else:
        write_new(target, next(blobs), 0o755 if mode == EXECUTABLE else 0o644)


def write_new(path: str, content: bytes, mode: int = 0o644) -> None:
    # Each system call lets another thread take the interpreter, and `open` would make three more.
    descriptor, unwritten = os.open(path, _NEW_FILE, mode), memoryview(content)
    try:
        while unwritten:
            unwritten = unwritten[os.write(descriptor, unwritten) :]
    finally:
        os.close(descriptor)


def add_files(folder: Path, files: dict[str, bytes]) -> None:
    """Add files to a fresh copy, where their folder exists and nothing else has their name."""
    for path, content in files.items():
        target = folder / path
        if target.parent.is_dir() and target.parent.resolve() == target.parent and not os.path.lexists(target):
            write_new(str(target), content)


def altered_files(tree: Tree, folder: Path, omitted: tuple[str, ...], paths: tuple[str, ...]) -> tuple[str, ...]:
    """List those of `paths` that are no longer as `write_copy` made them."""
    copied = (path for path in paths if path in tree and is_copied(path, omitted))
    return tuple(path for path in copied if not _is_intact(tree, path, folder.resolve() / path))


def _is_intact(tree: Tree, path: str, file: Path) -> bool:
    """No link is followed, since it may lead the judge to another file than it leads the sandbox."""
    mode, content = tree.entries[path].mode, tree.read(path)
    try:
        if os.path.realpath(file.parent) != str(file.parent):
            return False
        if mode == SYMLINK:
            return os.readlink(os.fsencode(file)) == content
        status = file.lstat()
        same_size = stat.S_ISREG(status.st_mode) and status.st_size == len(content)
        return mode == SUBMODULE or (same_size and file.read_bytes() == content)
    except OSError:
        return False


def is_copied(path: str, omitted: tuple[str, ...]) -> bool:
    """Bytecode caches are left out, since Python would run them in place of their source."""
    is_cache = path.endswith((".pyc", "__pycache__")) and "__pycache__" in path.split("/")
    return not is_cache and not any(is_within(path, folder) for folder in omitted)
