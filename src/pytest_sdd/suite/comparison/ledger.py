"""The two trees of one comparison, and what has been found in them so far."""

from functools import cached_property

import msgspec

from pytest_sdd.candidate.tree import Entry, Tree
from pytest_sdd.digest import digest_key
from pytest_sdd.results import Finding
from pytest_sdd.suite.comparison.edits import text_edit
from pytest_sdd.suite.comparison.layout import Layout, Role
from pytest_sdd.suite.comparison.result import Comparison, finding
from pytest_sdd.suite.comparison.text import differing_lines, folder_of, read_text
from pytest_sdd.suite.spec import SuiteSpec


class Ledger:
    def __init__(self, snapshot: Tree, candidate: Tree, spec: SuiteSpec) -> None:
        self.snapshot = snapshot
        self.candidate = candidate
        self.trees = (snapshot, candidate)
        self.old = Layout(snapshot, spec)
        self.findings: list[Finding] = []
        self.provisional: list[Finding] = []
        self.renames: dict[str, str] = {}
        self.reshaped: set[str] = set()
        self._replay: dict[str, Entry | None] = {}
        self._edits: dict[str, list[object]] = {}

    @cached_property
    def new(self) -> Layout:
        return Layout(self.candidate, self.old.spec)

    def role(self, path: str) -> Role:
        """The snapshot decides. The candidate can add to the suite, but cannot turn source into suite or back."""
        role = self.old.role(path)
        if path in self.snapshot or role not in (Role.SOURCE, Role.DATA):
            return role
        if role is Role.DATA:
            return Role.EXAMPLES if self.new.role(path) is Role.EXAMPLES else role
        folder = self.new.folders.test_folder(folder_of(path), self.old.spec.root)
        role = self.new.role(path)
        return Role.SOURCE if role in (Role.SUPPORT, Role.DATA) and folder in self.old.folders.all else role

    def record(self, path: str, edit: object, *, replay: bool = True) -> None:
        """Note a change to the suite, harmless or not. A file that is partly source is not replayed."""
        modes = [tree.entries[path].mode if path in tree else None for tree in self.trees]
        self._edits.setdefault(path, []).append((modes, edit))
        if replay:
            self._replay[path] = self.snapshot.entries.get(path)

    def add_for_whole_file(self, found: Finding) -> None:
        """The text shown may span lines that others go on to change, so the file's edit binds the approval instead."""
        self.findings.append(msgspec.structs.replace(found, fingerprint=digest_key(found.cause, found.path)))

    def compare_lines(self, cause: str, path: str, old: list[str], new: list[str], *, replay: bool = True) -> None:
        """Report any difference between the parts of a file that count."""
        if old != new:
            _, before, after = differing_lines(old, new)
            text = read_text(self.candidate, path)
            position = text.find(after.partition("\n")[0].strip()) if after else -1
            line = text.count("\n", 0, position) + 1 if position >= 0 else None
            self.record(path, text_edit(old, new), replay=replay)
            self.add_for_whole_file(finding(cause, path, line=line, old=before, new=after))

    def close(self) -> Comparison:
        return Comparison(
            findings=tuple(sorted(set(self.findings), key=lambda each: (each.path, each.line or 0, each.fingerprint))),
            provisional=tuple(self.provisional),
            changed=tuple(sorted(self._edits)),
            renames=self.renames,
            reshaped=frozenset(self.reshaped),
            replay=self._replay,
            edits=tuple(digest_key(path, self._edits[path]) for path in sorted(self._edits)),
        )
