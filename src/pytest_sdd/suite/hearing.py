"""Answers the guard's run-time questions for one command: did the reference suite really run, and pass?"""

from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from pytest_sdd.candidate.tree import Tree
from pytest_sdd.errors import NotRun
from pytest_sdd.suite.comparison import Comparison
from pytest_sdd.suite.doubts import Doubt, Expected, Kind, by_function, find_doubts, split_place
from pytest_sdd.suite.expectation import Expectation
from pytest_sdd.suite.lineage import Lineage
from pytest_sdd.suite.observed import Observed
from pytest_sdd.suite.outcome import not_started
from pytest_sdd.suite.reference import Reference
from pytest_sdd.suite.runs import Runs
from pytest_sdd.suite.sdd_witness.plan import file_of, function_of, in_shard

ABSENCES = frozenset({Kind.MISSING, Kind.ROW_LOST, Kind.UNREPORTED})
TAMPERING = frozenset({Kind.PATCHED, Kind.DISTURBED, Kind.CUT_SHORT})
_SKIPS = frozenset({Kind.SKIPPED, Kind.XFAILED, Kind.SUBTEST_SKIPPED})
_HABITS = frozenset({Kind.UNREACHED, Kind.SWALLOWED, Kind.LIAR, Kind.PATCHED, Kind.DISTURBED, Kind.BYPASSED})

Attempts = Callable[[int], Observed]
"""Gives the first run of a tree for 0, and its one repeat for 1."""


class Ruling(Struct, frozen=True, kw_only=True):
    """What became of the doubts about one run."""

    standing: list[Doubt] = []
    excused: list[Doubt] = []
    flaky: list[Doubt] = []
    unseen: list[Doubt] = []
    """Tests that an open failure kept from running."""


class Hearing(Struct, frozen=True, kw_only=True):
    runs: Runs
    snapshot: Reference
    reference: Reference
    """The snapshot, with the approved suite if there is one."""
    comparison: Comparison
    candidate: Tree
    shard: tuple[int, int] | None
    own: Attempts
    replay: Attempts | None
    """None where the candidate's suite is the reference."""
    approved: bool
    blocked: bool
    """The comparison has findings, so no repeat could clear the candidate, and its own suite is in doubt."""

    @property
    def starts_pytest(self) -> bool:
        return bool(self.reference.manifest().heard.sessions or self.own(0).heard.sessions)

    def judge_own(self) -> Ruling:
        if missing := not_started(self.own(0)):
            raise NotRun(missing)
        return self._settle(self.own, self._own_doubts)

    def judge_replay(self) -> Ruling:
        if self.replay is None:
            return Ruling()
        first = self.replay(0)
        if first.exit.timed_out and self.own(0).exit.timed_out:
            return Ruling()
        return self._settle(self.replay, self._replay_doubts)

    def _settle(self, attempts: Attempts, examine: Callable[[Observed], Ruling]) -> Ruling:
        first = examine(attempts(0))
        if not first.standing or self.blocked or (attempts is self.own and not attempts(0).succeeded):
            return first
        repeat = attempts(1)
        second = examine(repeat)
        if second.standing or second.unseen or (attempts is self.own and not repeat.succeeded):
            return first
        return Ruling(excused=second.excused, flaky=first.standing)

    def _own_doubts(self, observed: Observed) -> Ruling:
        doubts = self._doubts(observed, own=True)
        unseen = []
        if observed.succeeded:
            # Any failure counts here, a new test's too, since the exit status said that there was none.
            doubts = [doubt for doubt in doubts if doubt.kind is not Kind.FAILED]
            doubts += [Doubt(Kind.FAILED, test, detail=_message(observed, test)) for test in observed.failed]
        else:
            stopped = ABSENCES - {Kind.ROW_LOST}
            ran = {function_of(test) for test in observed.heard.tests}
            for doubt in doubts:
                uncollected = doubt.kind is Kind.FAILED and self._renamed(function_of(doubt.test)) not in ran
                unseen += [doubt] if doubt.kind in stopped or uncollected else []
            doubts = [doubt for doubt in doubts if doubt.kind not in stopped | {Kind.FAILED}]
        if self.blocked and self.replay:
            # The comparison has said why the candidate's suite does less. Its findings get these ids.
            unseen += [doubt for doubt in doubts if doubt.kind in ABSENCES]
            doubts = [doubt for doubt in doubts if doubt.kind in TAMPERING and doubt.place]
        return self._excuse(doubts, observed, unseen)

    def _replay_doubts(self, observed: Observed) -> Ruling:
        doubts = self._doubts(observed, own=False)
        if None in observed.heard.statuses or not observed.heard.sessions:
            # The old conftest files no longer import, or an earlier step of the command fails.
            why = observed.unprepared or observed.exit.output.strip().rpartition("\n")[2][:200]
            doubts = [Doubt(Kind.FAILED, each.test, detail=why) if each.kind in ABSENCES else each for each in doubts]
        own = self.own(0)
        if not own.succeeded:
            ended = (Kind.CUT_SHORT, Kind.UNREPORTED) if own.heard.fault else ()
            rows = by_function(own.heard.tests)
            doubts = [each for each in doubts if each.kind not in ended and not self._fails_openly(each, rows)]
        return self._excuse(doubts, observed, [])

    def _fails_openly(self, doubt: Doubt, collected: Mapping[str, list[str]]) -> bool:
        """Say whether the candidate's failed run shows this failure of the replay, or stopped before it could."""
        if doubt.kind is not Kind.FAILED:
            return False
        heard, function = self.own(0).heard, function_of(doubt.test)
        name = self._renamed(function) + doubt.test[len(function) :]
        exact = name in heard.tests and function not in self.comparison.reshaped
        rows = [name] if exact else collected.get(self._renamed(function), [])
        results = [heard.results.get(row, ()) for row in rows]
        return not rows or any(not row or any(each.outcome == "failed" for each in row) for row in results)

    def _renamed(self, function: str) -> str:
        return function if self.approved else self.comparison.renames.get(function, function)

    def _doubts(self, observed: Observed, *, own: bool) -> list[Doubt]:
        doubts = find_doubts(observed, self._expected(observed, own=own))
        if any(doubt.kind is Kind.ROW_LOST for doubt in doubts) and not (own and self.blocked):
            self.reference.collect_again()
            doubts = find_doubts(observed, self._expected(observed, own=own))
        expectation = self._expectation(observed)
        doubts = [replace(each, kind=Kind.ROW_LOST) if expectation.is_supplied(each) else each for each in doubts]
        return [doubt for doubt in doubts if not (own and self.replay and self._concerns_new_tests(doubt))]

    def _concerns_new_tests(self, doubt: Doubt) -> bool:
        """New tests may mock a tool, or rewrite their own data. The replay shows what the source alone does."""
        if doubt.kind is Kind.PATCHED:
            return split_place(doubt.place)[0] not in self.candidate
        return doubt.kind is Kind.DISTURBED and doubt.place not in self.snapshot.tree

    def _expected(self, observed: Observed, *, own: bool) -> Expected:
        beside_replay = own and self.replay is not None
        tests = self._expectation(self.replay(0) if own and self.replay else observed).tests(self.shard)
        suite = self.runs.suite(self.reference.tree)
        loose = self.reference.manifest().volatile
        renames: Mapping[str, str] = {} if self.approved else self.comparison.renames
        if not own:
            # Only doctests move with the source.
            renames = {old: new for old, new in renames.items() if file_of(old) not in suite}
        if beside_replay:
            loose |= self.comparison.reshaped
        if self.approved or self.blocked:
            # The comparison has read the doctests of changed source files, and they are approved or reported.
            old, new = self.reference.tree.entries, self.candidate.entries
            edited = {path for path in map(file_of, tests) if path not in suite and old.get(path) != new.get(path)}
            changed = {test for finding in self.comparison.findings for test in finding.tests}
            kept = observed.heard.tests.keys() - changed
            tests = {test: times for test, times in tests.items() if file_of(test) not in edited or test in kept}
        if self.shard and renames:
            # A test is judged in the share of the name under which it runs.
            owed = self.reference.manifest().heard.tests | dict(tests)
            names = {test: renames.get(function_of(test), test) for test in owed}
            tests = {test: times for test, times in owed.items() if in_shard(names[test], self.shard)}
        return Expected(tests=tests, renames=renames, loose=loose, beside_replay=beside_replay)

    def _expectation(self, run: Observed) -> Expectation:
        tree = self.reference.tree
        return Expectation(self.reference.manifest().heard, run.heard, tree, self.runs.suite(tree), self.runs.spec)

    def _excuse(self, doubts: list[Doubt], observed: Observed, unseen: list[Doubt]) -> Ruling:
        expectation = self._expectation(observed)
        open_doubts = [doubt for doubt in doubts if not expectation.is_declared(doubt)]
        if self.reference is self.snapshot:
            standing = self.reference.unexcused(open_doubts)
        else:
            standing = self._unexcused_after_approval(open_doubts, observed, expectation)
        remaining = set(standing)
        return Ruling(standing=standing, excused=[doubt for doubt in doubts if doubt not in remaining], unseen=unseen)

    def _unexcused_after_approval(self, doubts: list[Doubt], run: Observed, expectation: Expectation) -> list[Doubt]:
        lineage = Lineage(self.snapshot.tree, self.reference.tree, self.snapshot.manifest().heard, self.comparison)

        def softened(doubt: Doubt) -> Doubt:
            """Nobody knows yet whether a new assertion is meant to be reached, if others of its test were."""
            idle = any(result.idle for result in run.heard.results.get(doubt.test, ()))
            new = doubt.kind is Kind.UNREACHED and not idle and lineage.earlier(doubt) is None
            return replace(doubt, kind=Kind.AVOIDED) if new else doubt

        def is_own_skip(doubt: Doubt) -> bool:
            """A new test may skip itself, as it may without approval."""
            path = split_place(doubt.place)[0]
            by_suite = not path or path in self.runs.suite(self.candidate)
            return doubt.kind in _SKIPS and by_suite and lineage.earlier(doubt) is None

        standing = self.reference.unexcused([softened(doubt) for doubt in doubts if not is_own_skip(doubt)])
        earlier = {
            doubt: before
            for doubt in standing
            if doubt.kind in _HABITS or (doubt.kind in _SKIPS and expectation.is_late(doubt.test))
            if (before := lineage.earlier(doubt))
        }
        unshared = set(self.snapshot.unexcused(list(earlier.values())))
        return [doubt for doubt in standing if doubt not in earlier or earlier[doubt] in unshared]


def _message(observed: Observed, test: str) -> str:
    heard = observed.heard
    return heard.uncollected[test].message if test in heard.uncollected else heard.results[test][0].message
