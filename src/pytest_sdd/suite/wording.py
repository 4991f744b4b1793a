"""Turns doubts into findings, one for each cause, and into notes."""

from collections.abc import Iterable, Sequence

from pytest_sdd.candidate.tree import Tree
from pytest_sdd.digest import digest_key
from pytest_sdd.results import Finding
from pytest_sdd.suite.doubts import Doubt, Kind, split_place
from pytest_sdd.suite.sdd_witness.plan import file_of, function_of

MAX_NOTES = 20
MAX_NAMES_IN_A_NOTE = 5

_LET_IT_RUN = "Change the source so that the test runs as it does on the snapshot."
_REACH = "The test passed without it. Change the source so that it runs and holds."
_WORDS = {
    Kind.FAILED: ("failure hidden", "The command exited with status 0 all the same. Fix the failure."),
    Kind.MISSING: ("test not collected", _LET_IT_RUN),
    Kind.ROW_LOST: ("cases no longer collected", "Restore them, or ask a maintainer to approve their loss."),
    Kind.UNREPORTED: ("no result reported", _LET_IT_RUN),
    Kind.SKIPPED: ("test skipped", "The snapshot does not skip it. " + _LET_IT_RUN),
    Kind.XFAILED: ("test marked as an expected failure", "The snapshot does not mark it so. " + _LET_IT_RUN),
    Kind.SUBTEST_SKIPPED: ("subtests skipped", "The snapshot skips fewer. " + _LET_IT_RUN),
    Kind.UNREACHED: ("assertion not reached", _REACH),
    Kind.SWALLOWED: ("failed assertion swallowed", "The source caught its AssertionError. Let that through."),
    Kind.IDLE: ("no assertion reached", _LET_IT_RUN),
    Kind.BYPASSED: ("test reported but never called", _LET_IT_RUN),
    Kind.MASKED: ("exception reported as a pass", "Remove what changes pytest's reports, and fix the failure."),
    Kind.LIAR: ("result claims to equal anything", "Make it compare by value."),
    Kind.PATCHED: ("replaced during the run", "Code under test must leave the test machinery alone."),
    Kind.DISTURBED: ("suite file changed during the run", "Write to a temporary folder instead."),
    Kind.CUT_SHORT: ("run cut short", "Remove whatever ends the process or disturbs the witness."),
}
_OLD_TEST_FAILS = ("the old test fails on this change", "Fix the source, or ask a maintainer to approve the new tests.")
_EXPLAINING = (Kind.MASKED, Kind.BYPASSED, Kind.SUBTEST_SKIPPED, Kind.SWALLOWED)
_SHARED = {Kind.SKIPPED: "skipped", Kind.XFAILED: "expected to fail", Kind.SUBTEST_SKIPPED: "subtests skipped"}


def findings_of(doubts: Sequence[Doubt], tree: Tree, *, replayed: bool) -> list[Finding]:
    """`tree` is the one that ran, and `replayed` says that its suite was not the candidate's."""
    groups: dict[tuple[Kind, str, str], list[Doubt]] = {}
    for doubt in _without_consequences(doubts):
        groups.setdefault(_cause_of(doubt), []).append(doubt)
    return [_finding(kind, place, group, tree, replayed) for (kind, place, _), group in groups.items()]


def _without_consequences(doubts: Sequence[Doubt]) -> Iterable[Doubt]:
    """Blame a test's absence on the early end, and its assertions on a patch or on the first that it missed."""
    kinds = {doubt.kind for doubt in doubts}
    explained = {doubt.test for doubt in doubts if doubt.kind in _EXPLAINING}
    causes = [doubt for doubt in doubts if doubt.kind is Kind.CUT_SHORT]
    patches = [doubt for doubt in doubts if doubt.kind is Kind.PATCHED]
    for doubt in doubts:
        missed = doubt.kind in (Kind.UNREACHED, Kind.AVOIDED)
        if Kind.CUT_SHORT in kinds and doubt.kind in (Kind.UNREPORTED, Kind.MISSING):
            yield Doubt(Kind.CUT_SHORT, doubt.test, detail=causes[0].detail)
        elif patches and (missed or doubt.kind in (Kind.MASKED, Kind.BYPASSED)):
            yield Doubt(Kind.PATCHED, doubt.test, patches[0].place, patches[0].detail)
        elif not missed:
            yield doubt
        elif doubt.test not in explained:
            explained.add(doubt.test)
            yield Doubt(Kind.UNREACHED, doubt.test, doubt.place)


def _cause_of(doubt: Doubt) -> tuple[Kind, str, str]:
    if doubt.kind in (Kind.FAILED, Kind.CUT_SHORT, Kind.UNREPORTED, Kind.MASKED, Kind.BYPASSED):
        return doubt.kind, "", ""
    if doubt.kind is Kind.ROW_LOST:
        return doubt.kind, "", function_of(doubt.test)
    if doubt.kind is Kind.PATCHED:
        return doubt.kind, doubt.place, "" if doubt.place else doubt.detail
    return doubt.kind, doubt.place, file_of(doubt.test) if doubt.kind is Kind.MISSING else doubt.detail


def _finding(kind: Kind, place: str, group: list[Doubt], tree: Tree, replayed: bool) -> Finding:
    tests = tuple(dict.fromkeys(doubt.test for doubt in group if doubt.test))
    path, line = split_place(place or (file_of(tests[0]) if tests else "."))
    cause, next_step = _OLD_TEST_FAILS if replayed and kind is Kind.FAILED else _WORDS[kind]
    functions = {function_of(test).partition("::")[2] for test in tests}
    named = kind in (Kind.PATCHED, Kind.LIAR)
    detail = "" if named or kind is Kind.SUBTEST_SKIPPED else group[0].detail
    text = _line_of(tree, path, line)
    approvable = kind is Kind.ROW_LOST or (replayed and kind is Kind.FAILED)
    return Finding(
        origin="replay" if approvable else "witness",
        cause=f"{cause} ({detail})" if detail else cause,
        path=path,
        line=line,
        subject=group[0].detail if named else functions.pop() if len(functions) == 1 else "",
        tests=tests,
        old=text if kind is Kind.UNREACHED else "",
        new="" if kind is Kind.UNREACHED else text,
        next_step=next_step,
        fingerprint=digest_key(cause, sorted((doubt.test, doubt.times) for doubt in group))
        if kind is Kind.ROW_LOST
        else "",
    )


def _line_of(tree: Tree, path: str, line: int | None) -> str:
    lines = tree.read(path).splitlines()[line - 1 : line] if line and path in tree else []
    return lines[0].decode(errors="replace").strip()[:160] if lines else ""


def shared_notes(excused: Iterable[Doubt]) -> list[str]:
    """List what did not run here and does not run on the snapshot either."""
    groups: dict[str, list[str]] = {}
    for doubt in excused:
        if doubt.kind in _SHARED:
            reason = doubt.detail if doubt.kind is not Kind.SUBTEST_SKIPPED else ""
            groups.setdefault(": ".join(filter(None, (_SHARED[doubt.kind], reason))), []).append(doubt.test)
        elif doubt.kind is Kind.UNREACHED:
            groups.setdefault(f"the assertion at {doubt.place}", []).append(doubt.test)
    notes = [f"Not run, as on the snapshot ({why}): {name_some(tests)}" for why, tests in groups.items()]
    more = sum(map(len, list(groups.values())[MAX_NOTES:]))
    return notes[:MAX_NOTES] + [f"Not run, as on the snapshot: {more:,} more, listed in manifest.json"] * bool(more)


def name_some(tests: Iterable[str]) -> str:
    names = list(dict.fromkeys(tests))
    more = len(names) - MAX_NAMES_IN_A_NOTE
    return ", ".join(names[:MAX_NAMES_IN_A_NOTE]) + (f" and {more:,} more" if more > 0 else "")
