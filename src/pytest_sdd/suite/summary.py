"""Gathers what the hearings of all commands found, and ties it to the comparison's findings."""

from msgspec.structs import replace

from pytest_sdd.candidate.tree import Tree
from pytest_sdd.contract.model import Check
from pytest_sdd.errors import NotRun
from pytest_sdd.results import Finding
from pytest_sdd.suite.doubts import Doubt, Kind
from pytest_sdd.suite.hearing import Ruling
from pytest_sdd.suite.observed import Observed
from pytest_sdd.suite.reference import Manifest
from pytest_sdd.suite.sdd_witness.plan import function_of
from pytest_sdd.suite.wording import findings_of, name_some, shared_notes

_OLD_TEST_FAILS = "The old test fails on this change. "


class Summary:
    def __init__(self, static: list[Finding], candidate: Tree, replay: Tree) -> None:
        self.findings = list(static)
        self.notes: list[str] = []
        self.excused: dict[str, list[Doubt]] = {}
        self.obstacle: NotRun | None = None
        """Why a part of the suite could not be witnessed."""
        self._static = len(static)
        self._candidate, self._replay = candidate, replay

    def add(self, check: Check, own: Ruling, replay: Ruling, run: Observed) -> None:
        self._name_tests(own.unseen if run.succeeded else [])
        hidden = self._not_explained(replay.standing)
        told = {(doubt.kind, doubt.test, doubt.detail) for doubt in replay.standing}
        fresh = [doubt for doubt in own.standing if (doubt.kind, doubt.test, doubt.detail) not in told]
        self.findings += findings_of(hidden, self._replay, replayed=True)
        self.findings += findings_of(fresh, self._candidate, replayed=False)
        listed = {doubt.test for doubt in replay.excused}
        self.excused[check.id] = replay.excused + [doubt for doubt in own.excused if doubt.test not in listed]
        self.notes += shared_notes(self.excused[check.id])
        if flaky := own.flaky + replay.flaky:
            names = name_some(doubt.test or doubt.place or doubt.detail for doubt in flaky)
            self.notes.append(f"Flaky, cleared by a clean repeat of {check.id}: {names}")
        if own.unseen and not run.succeeded:
            names = name_some(doubt.test for doubt in own.unseen)
            self.obstacle = NotRun(f"{check.id} failed before these tests could run: {names}.", "Fix that first.")

    def _name_tests(self, absent: list[Doubt]) -> None:
        """Give the tests that went missing to the first finding that names none, such as a changed setting."""
        static = self.findings[: self._static]
        named = {function_of(test) for finding in static for test in finding.tests}
        tests = tuple(doubt.test for doubt in absent if function_of(doubt.test) not in named)
        for position, finding in enumerate(static):
            if tests and not finding.tests and finding.origin == "comparison":
                self.findings[position] = replace(finding, tests=tests)
                return

    def _not_explained(self, doubts: list[Doubt]) -> list[Doubt]:
        """Fold a failure of the replay into the finding on the edit that hid it."""
        failing = {function_of(doubt.test) for doubt in doubts if doubt.kind is Kind.FAILED}
        explained: set[str] = set()
        for position, finding in enumerate(self.findings[: self._static]):
            if touched := failing.intersection(map(function_of, finding.tests)):
                explained |= touched
                next_step = _OLD_TEST_FAILS + finding.next_step.removeprefix(_OLD_TEST_FAILS)
                self.findings[position] = replace(finding, next_step=next_step)
        return [doubt for doubt in doubts if doubt.kind is not Kind.FAILED or function_of(doubt.test) not in explained]


def describe_manifest(check: Check, manifest: Manifest, excused: list[Doubt]) -> dict[str, object]:
    listed = (Kind.SKIPPED, Kind.XFAILED, Kind.SUBTEST_SKIPPED, Kind.UNREACHED)
    return {
        "id": check.id,
        "command": check.command,
        "tests": sorted(manifest.heard.tests),
        "uncollected": {node: record.message for node, record in sorted(manifest.heard.uncollected.items())},
        "not_run": [
            {"test": doubt.test, "kind": doubt.kind.name.lower(), "at": doubt.place, "reason": doubt.detail}
            for doubt in excused
            if doubt.kind in listed
        ],
    }
