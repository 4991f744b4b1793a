"""Rules for data and golden files."""

import json
from enum import Enum, auto
from typing import Any

from pytest_sdd.suite.comparison.text import MAX_FILE_BYTES, is_subsequence

_READ_AS_VALUES = (".json", ".jsonl", ".ndjson", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".sql")


class Change(Enum):
    HARMLESS = auto()
    ONLY_ADDED = auto()
    OTHER = auto()


def judge_data(path: str, old: bytes, new: bytes) -> Change:
    if max(len(old), len(new)) > MAX_FILE_BYTES or b"\0" in old or b"\0" in new:
        return Change.OTHER
    if other_line_ends(path, old, new):
        return Change.HARMLESS
    if path.endswith(".json") and (values := _json_values(old, new)):
        return Change.HARMLESS if values[0] == values[1] else Change.ONLY_ADDED if _grown(*values) else Change.OTHER
    return (
        Change.ONLY_ADDED
        if is_subsequence(old.splitlines(), new.splitlines()) and old.splitlines() != new.splitlines()
        else Change.OTHER
    )


def other_line_ends(path: str, old: bytes, new: bytes) -> bool:
    """An editor may save a file with CRLF. Text that had CRLF may have had it on purpose, unless a parser reads it."""
    if b"\r" in old and not path.endswith(_READ_AS_VALUES):
        return False
    return old.replace(b"\r\n", b"\n") == new.replace(b"\r\n", b"\n")


def _json_values(*texts: bytes) -> list[Any] | None:
    """Keep the order of keys, repeated keys and the spelling of numbers, so that only layout is lost."""
    try:
        return [
            json.loads(
                text, object_pairs_hook=tuple, parse_float=str.encode, parse_int=str.encode, parse_constant=str.encode
            )
            for text in texts
        ]
    except (ValueError, RecursionError):
        return None


def _grown(old: Any, new: Any) -> bool:
    """Whether every old row is there unchanged, in a list or a mapping that may itself lie in a mapping."""
    if type(old) is not type(new) or not isinstance(old, list | tuple):
        return bool(old == new)
    if is_subsequence(old, new):
        return True
    same_keys = isinstance(old, tuple) and [key for key, _ in old] == [key for key, _ in new]
    return same_keys and all(_grown(before, after) for (_, before), (_, after) in zip(old, new, strict=True))
