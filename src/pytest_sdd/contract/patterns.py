"""Path patterns: gitignore syntax, but always anchored at the project root."""

import posixpath
import unicodedata
from collections.abc import Iterable

import pathspec


class Patterns:
    """Matches paths that are relative to the project root. Those outside it start with `../`."""

    def __init__(self, patterns: Iterable[str]) -> None:
        # A pattern only sees paths that climb as far as it does, so `**` never reaches outside the root.
        lines: dict[int, list[str]] = {}
        for pattern in patterns:
            negation = "!" if pattern.startswith("!") else ""
            climbs, rest = _split_climbs(pattern.removeprefix("!").removeprefix("./"))
            lines.setdefault(climbs, []).append(f"{negation}/{_spelling(rest.lstrip('/')) or '**'}")
        self._specs = {climbs: pathspec.GitIgnoreSpec.from_lines(group) for climbs, group in lines.items()}

    def matches(self, path: str) -> bool:
        climbs, rest = _split_climbs(posixpath.normpath(path))
        return climbs in self._specs and not rest.startswith("/") and self._specs[climbs].match_file(_spelling(rest))


def from_root(root: str, path: str) -> str:
    """Turn a path of the repository into one that is relative to the project root."""
    return posixpath.relpath(f"/{path}", f"/{root}") if root else path


def from_top(root: str, path: str) -> str:
    """Turn a path that is relative to the project root into one of the repository. The top itself is ""."""
    joined = posixpath.normpath(posixpath.join(root, path))
    return "" if joined == "." else joined


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def _split_climbs(path: str) -> tuple[int, str]:
    climbs = 0
    while path.startswith("../") or path == "..":
        climbs, path = climbs + 1, path[3:]
    return climbs, "" if path == "." else path


def _spelling(text: str) -> str:
    # Editors and file systems disagree on how to store an accent, and pathspec's `.` stops at a line feed.
    return unicodedata.normalize("NFC", text).replace("\n", "\N{SYMBOL FOR LINE FEED}")
