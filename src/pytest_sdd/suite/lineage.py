"""Traces the tests and lines of an approved suite back to the snapshot's.

Approved tests often cannot run on the snapshot's source. What their earlier versions did there still counts.
"""

from difflib import SequenceMatcher

from msgspec.structs import replace

from pytest_sdd.candidate.tree import Tree
from pytest_sdd.suite.comparison import Comparison
from pytest_sdd.suite.doubts import Doubt, Kind, split_place
from pytest_sdd.suite.sdd_witness.plan import function_of
from pytest_sdd.suite.stream import Transcript


class Lineage:
    def __init__(self, snapshot: Tree, approved: Tree, manifest: Transcript, comparison: Comparison) -> None:
        self._snapshot, self._approved = snapshot, approved
        self._tests = manifest.tests
        self._functions = set(map(function_of, manifest.tests))
        self._old_names = {new: old for old, new in comparison.renames.items()}
        self._lines: dict[str, dict[int, int]] = {}

    def earlier(self, doubt: Doubt) -> Doubt | None:
        """Give the same doubt in the snapshot's terms, or None if its test or its assertion is new."""
        if not doubt.test:
            return doubt
        function = function_of(doubt.test)
        old = self._old_names.get(function, function)
        test = old + doubt.test[len(function) :]
        if old not in self._functions:
            return None
        doubt = replace(doubt, test=test if test in self._tests else old)
        if doubt.kind not in (Kind.UNREACHED, Kind.SWALLOWED):
            return doubt
        path, line = split_place(doubt.place)
        before = self._old_lines(path).get(line or 0)
        return replace(doubt, place=f"{path}:{before}") if before else None

    def _old_lines(self, path: str) -> dict[int, int]:
        if path not in self._lines:
            old, new = (
                [line.strip() for line in tree.read(path).splitlines()] if path in tree else []
                for tree in (self._snapshot, self._approved)
            )
            blocks = SequenceMatcher(None, old, new).get_matching_blocks()
            self._lines[path] = {b + n: a + n for a, b, size in blocks for n in range(1, size + 1)}
        return self._lines[path]
