"""Holds a run against a manifest. Whatever falls short is a doubt, which the snapshot may yet excuse."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from pytest_sdd.suite.observed import Observed
from pytest_sdd.suite.sdd_witness.plan import function_of
from pytest_sdd.suite.stream import Result, Transcript


class Kind(Enum):
    FAILED = auto()
    MISSING = auto()
    """Not collected."""
    ROW_LOST = auto()
    """Not collected, where the source may have supplied the row or the test."""
    UNREPORTED = auto()
    SKIPPED = auto()
    XFAILED = auto()
    SUBTEST_SKIPPED = auto()
    UNREACHED = auto()
    """An assertion that its function should reach, and did in none of its rows."""
    AVOIDED = auto()
    """An assertion that this row need not reach. It matters only if the row did so on the snapshot."""
    IDLE = auto()
    BYPASSED = auto()
    MASKED = auto()
    SWALLOWED = auto()
    LIAR = auto()
    PATCHED = auto()
    DISTURBED = auto()
    CUT_SHORT = auto()


class Doubt(Struct, frozen=True):
    kind: Kind
    test: str = ""
    """As the manifest spells it. Where rows cannot be matched by id, it is their function."""
    place: str = ""
    """The `path:line` at which the cause lies, if that is known."""
    detail: str = ""
    times: int = 1


class Expected(Struct, frozen=True, kw_only=True):
    tests: Mapping[str, int]
    """Each test, with the number of results that it owes."""
    renames: Mapping[str, str] = {}
    loose: frozenset[str] = frozenset()
    """Functions whose rows are counted, since their ids may differ."""
    beside_replay: bool = False
    """The suite has changed, so its lines match no baseline and new rows may be skipped. A replay sees to the rest."""


def split_place(place: str) -> tuple[str, int | None]:
    path, _, line = place.rpartition(":")
    return (path, int(line)) if re.fullmatch(r"[0-9]{1,9}", line) else (place, None)


def by_function(tests: Iterable[str]) -> dict[str, list[str]]:
    rows: dict[str, list[str]] = {}
    for test in tests:
        rows.setdefault(function_of(test), []).append(test)
    return rows


def find_doubts(observed: Observed, expected: Expected) -> list[Doubt]:
    heard = observed.heard
    doubts = [Doubt(Kind.CUT_SHORT, detail=heard.fault)] if heard.fault else []
    doubts += [Doubt(Kind.PATCHED, place=each.origin, detail=each.name) for each in dict.fromkeys(heard.patched)]
    doubts += [Doubt(Kind.DISTURBED, place=path) for path in observed.exit.disturbed]
    collected = by_function(heard.tests)
    for function, rows in by_function(expected.tests).items():
        renamed = expected.renames.get(function, function)
        present = collected.get(renamed, [])
        examine = partial(_examine_row, heard, dodged=_dodged(heard, present), changed=expected.beside_replay)
        if not present:
            doubts += [_absence(heard, row, renamed) for row in rows]
        elif function in expected.loose:
            spare = len(present) - len(rows)
            found = [doubt for row in present for doubt in examine(row, function, 1)]
            doubts += _tally(found, max(spare, 0) if expected.beside_replay else 0)
            doubts += [Doubt(Kind.ROW_LOST, function, times=-spare)] if spare < 0 else []
        else:
            for row in rows:
                name = renamed + row[len(function) :]
                if name not in heard.tests:
                    doubts.append(Doubt(Kind.ROW_LOST, row))
                elif found := list(examine(name, row, expected.tests[row])):
                    doubts += _tally(found)
    return doubts


def _dodged(heard: Transcript, rows: list[str]) -> set[str]:
    """Find the assertions that no row of a function reached, though one should have."""
    passes = [result for row in rows for result in heard.results.get(row, ()) if result.outcome == "passed"]
    if not passes or not passes[0].missed:
        return set()
    # A function that asserts nothing in any of its rows has not merely taken another branch.
    idle = all(result.idle for result in passes)
    owed = (site for site, optional in passes[0].missed.items() if idle or not optional)
    return {site for site in owed if all(site in result.missed for result in passes)}


def _absence(heard: Transcript, test: str, renamed: str) -> Doubt:
    obstacle = heard.obstacle(renamed)
    if obstacle is None:
        return Doubt(Kind.MISSING, test)
    return Doubt(Kind.SKIPPED if obstacle.skipped else Kind.FAILED, test, obstacle.origin, obstacle.message)


def _tally(doubts: list[Doubt], free: int = 0) -> list[Doubt]:
    """Merge doubts of one kind. They are then excused only if the snapshot shares as many."""
    keys = [(doubt.kind, "" if doubt.kind in (Kind.SKIPPED, Kind.XFAILED) else doubt.place) for doubt in doubts]
    first = dict(zip(reversed(keys), reversed(doubts), strict=True))
    return [replace(first[key], times=times - free) for key, times in Counter(keys).items() if times > free]


def _examine_row(
    heard: Transcript, name: str, test: str, owed: int, *, dodged: set[str], changed: bool
) -> Iterator[Doubt]:
    """`name` is the id under which `test` ran."""
    results = heard.results.get(name, ())
    if len(results) < owed:
        yield Doubt(Kind.UNREPORTED, test)
    for result in results:
        if result.outcome == "unfinished":
            yield Doubt(Kind.UNREPORTED, test)
        elif result.outcome == "failed":
            yield Doubt(Kind.FAILED, test, detail=result.message)
        elif result.outcome == "skipped":
            yield Doubt(Kind.SKIPPED, test, result.origin, result.message)
        elif result.outcome in ("xfailed", "xpassed"):
            yield Doubt(Kind.XFAILED, test, result.origin, result.message)
        elif result.irregular or result.missed:
            yield from _examine_pass(result, test, dodged=dodged, changed=changed)


def _examine_pass(result: Result, test: str, *, dodged: set[str], changed: bool) -> Iterator[Doubt]:
    if result.skipped_subtests:
        yield Doubt(Kind.SUBTEST_SKIPPED, test, result.origin, str(result.skipped_subtests))
    elif result.raised:
        yield Doubt(Kind.MASKED, test)
    if result.bypassed:
        yield Doubt(Kind.BYPASSED, test)
    if changed:
        if result.idle:
            yield Doubt(Kind.IDLE, test)
        return
    yield from (Doubt(Kind.LIAR, test, place, name) for name, place in result.liars.items())
    yield from (Doubt(Kind.SWALLOWED, test, site) for site in result.swallowed)
    yield from (Doubt(Kind.UNREACHED if site in dodged else Kind.AVOIDED, test, site) for site in result.missed)
