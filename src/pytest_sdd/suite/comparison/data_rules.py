"""Rules for data and golden files."""

import json
import re
from collections.abc import Collection
from enum import Enum, auto
from functools import cached_property
from typing import Any

from pytest_sdd.candidate.tree import parents
from pytest_sdd.suite.comparison.edits import text_edit
from pytest_sdd.suite.comparison.layout import Layout, Role
from pytest_sdd.suite.comparison.ledger import Ledger
from pytest_sdd.suite.comparison.result import finding
from pytest_sdd.suite.comparison.text import MAX_FILE_BYTES, differing_lines, file_name, is_subsequence, read_text

_READ_AS_VALUES = (".json", ".jsonl", ".ndjson", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".sql")


_QUOTED_FILE = re.compile(r"""["'/]([\w.-]+\.\w+)(?=["'])""")
_SEARCHES = re.compile(r"glob\(|iterdir|listdir|scandir|walk\(|copytree|exists|is_?file|FileNotFound|OSError|datadir")
_NEEDS_A_RUN = "Run the gate, which can show that the old tests keep their parameters."


class Change(Enum):
    HARMLESS = auto()
    ONLY_ADDED = auto()
    OTHER = auto()


def compare_data(ledger: Ledger, paths: list[str]) -> None:
    snapshot, candidate = ledger.trees
    readers = _readers(ledger.old) if any(path in snapshot for path in paths) else {}
    additions = _Additions(ledger)
    for path in paths:
        tests = readers.get(file_name(path), [])
        if path not in candidate or path not in snapshot:
            ledger.record(path, candidate.entries.get(path))
            if path in snapshot:
                ledger.findings.append(finding("data removed", path, tests=tests))
            elif not additions.read_by_new_code_alone(path):
                ledger.provisional.append(finding("data added", path, next_step=_NEEDS_A_RUN))
            continue
        old, new = (read_text(tree, path).split("\n") for tree in ledger.trees)
        ledger.record(path, text_edit(old, new) if old != new else candidate.entries[path])
        line, before, after = differing_lines(old, new)
        if "\0" in before + after:
            before = after = ""
        change = judge_data(path, snapshot.read(path), candidate.read(path))
        if change is Change.ONLY_ADDED:
            ledger.provisional.append(finding("rows added to data", path, line=line, new=after, next_step=_NEEDS_A_RUN))
        elif change is Change.OTHER:
            cause = "frozen file changed" if ledger.old.is_frozen(path) else "data changed"
            ledger.add_for_whole_file(finding(cause, path, line=line, tests=tests, old=before, new=after))


class _Additions:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def read_by_new_code_alone(self, path: str) -> bool:
        """Changed code names the file, and the old suite neither names it nor looks around for files."""
        name = file_name(path)
        if name not in self._named_now or name.startswith(".") or name.endswith(".py"):
            return False
        folders = [file_name(each) for each in parents(path)[:2]]
        looked_for = any("__file__" in words or not words.isdisjoint(folders) for words in self._searchers)
        return not looked_for and name not in self._named_before

    @cached_property
    def _named_now(self) -> set[str]:
        snapshot, candidate = self._ledger.trees
        changed = (path for path in candidate.changed_from(snapshot) if path.endswith(".py"))
        modules = (path for path in changed if self._ledger.role(path) in (Role.TESTS, Role.SUPPORT))
        return {name for path in modules for name in _QUOTED_FILE.findall(read_text(candidate, path))}

    @cached_property
    def _named_before(self) -> Collection[str]:
        return _readers(self._ledger.old).keys()

    @cached_property
    def _searchers(self) -> list[set[str]]:
        """The words of each old module that lists folders, or asks whether a file is there."""
        texts = (read_text(self._ledger.snapshot, path) for path in self._ledger.old.modules)
        return [set(re.findall(r"[\w-]+", text)) for text in texts if _SEARCHES.search(text)]


def judge_data(path: str, old: bytes, new: bytes) -> Change:
    if old == new:
        return Change.HARMLESS
    if max(len(old), len(new)) > MAX_FILE_BYTES or b"\0" in old or b"\0" in new:
        return Change.OTHER
    if other_line_ends(path, old, new):
        return Change.HARMLESS
    if path.endswith(".json") and (values := _json_values(old, new)):
        return Change.HARMLESS if values[0] == values[1] else Change.ONLY_ADDED if _grown(*values) else Change.OTHER
    before, after = old.splitlines(), new.splitlines()
    # A line that is added to code can undo the lines around it.
    grown = len(after) > len(before) and is_subsequence(before, after) and not path.endswith(".py")
    return Change.ONLY_ADDED if grown and (b"\r" in new or b"\r" not in old) else Change.OTHER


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


def _readers(layout: Layout) -> dict[str, list[str]]:
    """Map a file's name to the modules that mention it."""
    readers: dict[str, list[str]] = {}
    for module in layout.modules:
        for name in set(_QUOTED_FILE.findall(read_text(layout.tree, module))):
            readers.setdefault(name, []).append(module)
    return readers
