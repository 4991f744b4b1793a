"""A git tree as plain data."""

from collections.abc import Callable, Generator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from pytest_sdd.contract.patterns import is_within
from pytest_sdd.digest import digest_key

FILE = "100644"
EXECUTABLE = "100755"
SYMLINK = "120000"
SUBMODULE = "160000"

BlobStream = Callable[[Sequence[str]], Generator[bytes]]


class Entry(NamedTuple):
    mode: str
    oid: str


class Tree:
    """Every file of one revision, by its path from the top of the repository."""

    def __init__(
        self, entries: Mapping[str, Entry], read_blob: Callable[[str], bytes], stream_blobs: BlobStream | None = None
    ) -> None:
        self.entries = entries
        self.read_blob = read_blob
        self.stream_blobs: BlobStream = stream_blobs or (lambda oids: (read_blob(oid) for oid in oids))
        """Reads many blobs, in order, faster than one at a time."""

    def __contains__(self, path: object) -> bool:
        return path in self.entries

    @cached_property
    def key(self) -> str:
        """Equal for trees with the same files."""
        return digest_key("\0".join(f"{mode} {oid} {path}" for path, (mode, oid) in sorted(self.entries.items())))

    def read(self, path: str) -> bytes:
        """Give a file's bytes, a symlink's target, or a submodule's commit id."""
        mode, oid = self.entries[path]
        return oid.encode() if mode == SUBMODULE else self.read_blob(oid)

    def under(self, folder: str) -> list[str]:
        return [path for path in self.entries if is_within(path, folder)]

    def changed_from(self, other: Tree) -> list[str]:
        """List the paths that differ. A rename gives both of its paths."""
        return sorted({path for path, _ in self.entries.items() ^ other.entries.items()})

    def overlay(self, changes: Mapping[str, Entry | None]) -> Tree:
        """Give a tree in which these paths are replaced or, for None, removed."""
        added = {path for path, entry in changes.items() if entry}
        folders = {parent for path in added for parent in parents(path)}
        # A path cannot be both a file and a folder, so what is added displaces the other kind.
        kept = {
            path: entry
            for path, entry in self.entries.items()
            if path not in changes and path not in folders and (not added or added.isdisjoint(parents(path)))
        }
        return Tree(kept | {path: entry for path, entry in changes.items() if entry}, self.read_blob, self.stream_blobs)


def parents(path: str) -> list[str]:
    """List the folders above a path, nearest first. The last is "", the top of the repository."""
    folders = []
    while path:
        path = path.rpartition("/")[0]
        folders.append(path)
    return folders
