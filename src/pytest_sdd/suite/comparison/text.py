"""A file's text, and the lines in which two texts differ."""

from collections.abc import Sequence
from typing import NamedTuple

from pytest_sdd.candidate.tree import Tree

MAX_FILE_BYTES = 5_000_000
"""A larger suite file is not parsed, so any change to it is a finding."""


class Hunk(NamedTuple):
    line: int
    old: str
    new: str


def read_text(tree: Tree, path: str) -> str:
    """Give the text with plain line ends. A missing file is empty, and no byte is lost."""
    data = tree.read(path) if path in tree else b""
    return data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")


def differing_lines(old: Sequence[str], new: Sequence[str]) -> Hunk:
    """Drop the lines that both start and end with."""
    shortest = min(len(old), len(new))
    start = next((index for index in range(shortest) if old[index] != new[index]), shortest)
    end = next((index for index in range(shortest - start) if old[-1 - index] != new[-1 - index]), shortest - start)
    return Hunk(start + 1, "\n".join(old[start : len(old) - end]), "\n".join(new[start : len(new) - end]))


def is_subsequence(old: Sequence[object], new: Sequence[object]) -> bool:
    rest = iter(new)
    return all(item in rest for item in old)


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def joined(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
