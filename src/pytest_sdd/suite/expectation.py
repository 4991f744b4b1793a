"""Works out which tests a run owes, from the manifest and from files that the snapshot cannot import."""

from collections.abc import Mapping
from functools import cache, cached_property

from pytest_sdd.candidate.tree import Tree
from pytest_sdd.suite.comparison import visible_tests
from pytest_sdd.suite.declared import call_is_independent, marker_is_independent
from pytest_sdd.suite.doubts import Doubt, Kind, split_place
from pytest_sdd.suite.sdd_witness.plan import file_of, function_of, in_shard
from pytest_sdd.suite.spec import SuiteSpec
from pytest_sdd.suite.stream import Transcript


class Expectation:
    """`heard` is a run of the reference suite, whose files are `suite` in `tree`, on the candidate's source."""

    def __init__(
        self, manifest: Transcript, heard: Transcript, tree: Tree, suite: frozenset[str], spec: SuiteSpec
    ) -> None:
        self._manifest, self._heard, self._tree, self._suite = manifest, heard, tree, suite
        self._known = {file_of(test) for test in manifest.tests}
        self._visible = cache(lambda path: visible_tests(tree, path, spec))
        self._declared: dict[tuple[str, str], bool] = {}

    def tests(self, shard: tuple[int, int] | None) -> Mapping[str, int]:
        heard, tests = self._heard, dict(self._manifest.tests)
        late = {test: times for test, times in heard.tests.items() if self.is_late(test)}
        broken = {file_of(node) for node, record in self._manifest.uncollected.items() if not record.skipped}
        for path in sorted(broken & self._suite):
            # One that is defined but not selected was left out by the command, as with `-m`.
            late |= {test: 1 for test in self._visible(path) if test not in heard.defined}
        return {test: times for test, times in (tests | late).items() if in_shard(test, shard)}

    def is_late(self, test: str) -> bool:
        """Say whether a test is in a suite file from which nothing could be collected on the snapshot's source."""
        return file_of(test) not in self._known and file_of(test) in self._suite

    def is_supplied(self, doubt: Doubt) -> bool:
        """Say whether a missing test is one that its file does not spell out, such as one inherited from source."""
        path = file_of(doubt.test)
        if doubt.kind is not Kind.MISSING or path not in self._collected or not path.endswith(".py"):
            return False
        return path in self._suite and function_of(doubt.test) not in self._visible(path)

    @cached_property
    def _collected(self) -> set[str]:
        return set(map(file_of, self._heard.defined))

    def is_declared(self, doubt: Doubt) -> bool:
        """Say whether a test with no baseline is skipped by the suite's own choice, in which source has no part."""
        if doubt.kind not in (Kind.SKIPPED, Kind.XFAILED) or not self.is_late(doubt.test):
            return False
        key = function_of(doubt.test), doubt.place
        if key not in self._declared:
            self._declared[key] = self._is_declared(*key)
        return self._declared[key]

    def _is_declared(self, function: str, place: str) -> bool:
        if not place:
            path, *names = function.split("::")
            return marker_is_independent(self._tree.read(path), names, self._is_source)
        path, line = split_place(place)
        return path in self._suite and call_is_independent(self._tree.read(path), line or 0, self._is_source)

    def _is_source(self, module: str) -> bool:
        """Say whether a dotted name may be, or lie in, a module of the tree that is no part of the suite."""
        first = module.partition(".")[0]
        endings = (f"/{first}.py", f"/{first}/__init__.py")
        paths = (f"/{path}" for path in self._tree.entries if path.endswith(".py") and path not in self._suite)
        return not first or any(path.endswith(endings) or f"/{module.replace('.', '/')}/" in path for path in paths)
