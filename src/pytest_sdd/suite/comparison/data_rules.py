"""Rules for data and golden files."""

import json
import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import cached_property
from typing import Any

from pytest_sdd.candidate.tree import Tree, parents
from pytest_sdd.suite.comparison.edits import text_edit
from pytest_sdd.suite.comparison.layout import Layout, Role
from pytest_sdd.suite.comparison.ledger import Ledger
from pytest_sdd.suite.comparison.result import finding
from pytest_sdd.suite.comparison.text import (
    MAX_FILE_BYTES,
    differing_lines,
    file_name,
    folder_of,
    is_subsequence,
    read_text,
)

_READ_AS_VALUES = (".json", ".jsonl", ".ndjson", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".sql")


_QUOTED_NAME = re.compile(r"""["'/]([\w.-]+)(?=["'/])""")
_FOR_PEOPLE = re.compile(r"[A-Z_]+\.(md|rst)|LICENSE.*|.*requirements.*\.(txt|in)|py\.typed")
_SEARCHES_DEEPLY = re.compile(r"rglob|walk\(|copytree|iterdir|listdir|scandir|\*/")
_LISTS = re.compile(r"glob\(|iterdir|listdir|scandir|walk\(|copytree|datadir")
_PROBES = re.compile(r"exists|is_?file|FileNotFound|OSError")
_TEMPORARY = re.compile(r"\b(tmp_path|tmpdir)\.\w+\(|(listdir|scandir|walk)\((tmp_path|tmpdir)\)")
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
            elif not additions.is_beyond_old_tests(path):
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
        self._quoted: dict[str, set[str]] = {}

    def is_beyond_old_tests(self, path: str) -> bool:
        """The old suite neither names the file nor looks around for it, and it is there for new code or for people."""
        name = file_name(path)
        if name.startswith(".") or name.endswith(".py") or name in self._quoted_before or self._is_looked_for(path):
            return False
        if _FOR_PEOPLE.fullmatch(name) or name in self._named_now:
            return True
        # New code may build the file's name from its stem, or list a new folder.
        new_folders = (file_name(each) for each in parents(path) if each not in self._ledger.old.folders.all)
        return any(
            each in self._named_now and each not in self._quoted_before
            for each in (name.partition(".")[0], *new_folders)
        )

    def _is_looked_for(self, path: str) -> bool:
        """Whether an old module may list the file's folder, or work out its name and ask whether it is there."""
        folders = [file_name(each) for each in parents(path)[:2]]
        for module, lines in self._searches.items():
            listing = [line for line in lines if _LISTS.search(line)]
            if not (listing or self._is_known_stem(file_name(path).partition(".")[0])):
                continue
            nearby = not listing or folder_of(module) == folder_of(path) or any(map(_SEARCHES_DEEPLY.search, listing))
            if nearby and "__file__" in read_text(self._ledger.snapshot, module):
                return True
            if not self._folders_named(module).isdisjoint(folders):
                return True
        return False

    def _is_known_stem(self, stem: str) -> bool:
        """A name may be built from a number, a test's name, a quoted word or another file's name."""
        stems = (file_name(path).partition(".")[0] for path in self._ledger.snapshot.entries)
        return bool(re.search(r"\d|test", stem, re.IGNORECASE)) or stem in self._quoted_before or stem in stems

    def _folders_named(self, module: str) -> set[str]:
        """Give what a module quotes, and what the suite's shared modules do, since it may take a path from one."""
        snapshot, layout = self._ledger.snapshot, self._ledger.old
        if module not in self._quoted:
            shared = (path for path in layout.modules if layout.role(path) is Role.SUPPORT)
            self._quoted[module] = _quoted_in(snapshot, [module, *shared])
        return self._quoted[module]

    @cached_property
    def _named_now(self) -> set[str]:
        snapshot, candidate = self._ledger.trees
        changed = (path for path in candidate.changed_from(snapshot) if path.endswith(".py"))
        return _quoted_in(
            candidate, (path for path in changed if self._ledger.role(path) in (Role.TESTS, Role.SUPPORT))
        )

    @cached_property
    def _quoted_before(self) -> set[str]:
        return _quoted_in(self._ledger.snapshot, self._ledger.old.modules)

    @cached_property
    def _searches(self) -> dict[str, list[str]]:
        """The lines in which each old module lists a folder, or asks whether a file is there."""
        searches: dict[str, list[str]] = {}
        for path in self._ledger.old.modules:
            for line in read_text(self._ledger.snapshot, path).split("\n"):
                if (_LISTS.search(line) or _PROBES.search(line)) and not _TEMPORARY.search(line):
                    searches.setdefault(path, []).append(line)
        return searches


def _quoted_in(tree: Tree, modules: Iterable[str]) -> set[str]:
    return {name for path in modules for name in _QUOTED_NAME.findall(read_text(tree, path))}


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
    except ValueError, RecursionError:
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
        for name in _quoted_in(layout.tree, [module]):
            readers.setdefault(name, []).append(module)
    return readers
