"""Decides which doubts the snapshot shares. A test that fails there excuses nothing."""

from functools import cached_property

from pytest_sdd.suite.doubts import Doubt, Kind, by_function, split_place
from pytest_sdd.suite.observed import Observed
from pytest_sdd.suite.stream import Result

INEXCUSABLE = frozenset({Kind.FAILED, Kind.CUT_SHORT})


class Baseline:
    """A traced run of the reference suite on the snapshot's source."""

    def __init__(self, observed: Observed) -> None:
        self._heard = observed.heard
        self._disturbed = observed.exit.disturbed

    @cached_property
    def _rows(self) -> dict[str, list[str]]:
        return by_function(self._heard.tests)

    @cached_property
    def _liars(self) -> set[str]:
        return {name for results in self._heard.results.values() for result in results for name in result.liars}

    def excuses(self, doubt: Doubt) -> bool:
        heard = self._heard
        if doubt.kind is Kind.PATCHED:
            file = split_place(doubt.place)[0]
            return any(each.name == doubt.detail and split_place(each.origin)[0] == file for each in heard.patched)
        if doubt.kind is Kind.DISTURBED:
            return doubt.place in self._disturbed
        if doubt.kind is Kind.LIAR:
            return doubt.detail in self._liars
        rows = self._rows.get(doubt.test) or [doubt.test]
        results = [result for row in rows for result in heard.results.get(row, ())]
        if doubt.kind is Kind.UNREPORTED:
            # Some commands collect a test and never run it, as `--setup-only` does.
            finished = not heard.fault and set(heard.statuses) <= {0, 5}
            return finished and rows[0] in heard.tests and all(each.outcome == "unfinished" for each in results)
        if not results:
            obstacle = heard.obstacle(doubt.test)
            skipped = obstacle is not None and obstacle.skipped
            return doubt.kind in (Kind.AVOIDED, Kind.IDLE) or (skipped and doubt.kind is Kind.SKIPPED)
        return sum(_shares(result, doubt) for result in results) >= min(doubt.times, len(results))


def _shares(result: Result, doubt: Doubt) -> bool:
    passed = result.outcome in ("passed", "xpassed")
    match doubt.kind:
        case Kind.SKIPPED | Kind.MISSING | Kind.ROW_LOST:
            return result.outcome == "skipped"
        case Kind.XFAILED:
            return result.outcome in ("xfailed", "xpassed")
        case Kind.SUBTEST_SKIPPED:
            return result.skipped_subtests >= int(doubt.detail)
        case Kind.UNREACHED:
            return passed and doubt.place not in result.held
        case Kind.AVOIDED:
            # Nothing says that a test must take a branch, unless it took it before.
            return doubt.place not in result.held and (passed or doubt.place not in result.broken)
        case Kind.IDLE:
            return result.idle or not result.held or not passed
        case Kind.BYPASSED:
            return result.bypassed
        case Kind.SWALLOWED:
            return doubt.place in result.swallowed
        case Kind.MASKED:
            return passed and result.raised
    return False
