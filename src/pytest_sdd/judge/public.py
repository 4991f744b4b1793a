"""Fast feedback in the working tree: commands, scope and the static guard."""

from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec.structs import replace

from pytest_sdd import cache
from pytest_sdd.contract.model import GUARD_VERIFIER, SCOPE_VERIFIER, Check
from pytest_sdd.digest import digest_key
from pytest_sdd.judge.case import Case
from pytest_sdd.judge.review import review
from pytest_sdd.judge.stage import Stage
from pytest_sdd.judge.trial import run_command
from pytest_sdd.report.findings import headline
from pytest_sdd.report.text import count
from pytest_sdd.results import Status
from pytest_sdd.suite.guard import GuardReport
from pytest_sdd.suite.observe import CommandOutcome, Observed, command_outcome, observe, with_shims
from pytest_sdd.suite.stream import is_part_of

Failures = dict[str, tuple[str, ...]]
"""The commands that failed, each with its failed tests. No tests means that the whole command must run again."""


class PublicRun:
    def __init__(self, case: Case, stage: Stage) -> None:
        self._case, self._stage = case, stage
        self._key = digest_key(str(case.repository.top), case.terms.path or case.terms.name)
        stored = msgspec.json.decode(cache.load("failures", self._key) or b"{}", type=Failures)
        self._failures = {check.id: stored[check.id] for check in case.contract.commands if check.id in stored}
        self._only = dict(self._failures) if case.options.failed else {}
        self._widened: set[str] = set()
        """The commands that ran whole after all, because a test that failed before gave no result."""
        self.left_out = {
            check.id: reason for check in case.contract.acceptance if (reason := self._reason_to_leave_out(check))
        }

    @property
    def notes(self) -> Iterator[str]:
        if prepare := self._case.contract.suite.prepare:
            yield f"suite.prepare did not run. If what it builds is out of date, run: {prepare}"
        if self._case.options.failed and not self._only:
            yield "Nothing failed last time, so every command ran."
        for name, tests in self._only.items():
            if name in self._widened:
                yield f"{name} ran all its tests, since one that failed last time gave no result."
            elif tests:
                yield f"{name} ran only the {count(len(tests), 'test')} that failed last time."

    def run_command(self, check: Check) -> CommandOutcome:
        outcome, unheard = self._run(check, self._only.get(check.id) or None)
        if unheard and not outcome.failed:  # It may still fail, under another name.
            self._widened.add(check.id)
            outcome, unheard = self._run(check, None)
        if outcome.status is Status.PASS:
            self._failures.pop(check.id, None)
        else:
            self._failures[check.id] = tuple(dict.fromkeys((*outcome.failed, *unheard)))
        cache.store("failures", self._key, msgspec.json.encode(self._failures))
        return outcome

    def judge_suite(self) -> GuardReport:
        result = review(self._case)
        notes = [f"cannot tell without a full run: {headline(finding)}" for finding in result.cannot_tell]
        return GuardReport(
            findings=result.findings,
            accepted=(),
            notes=("Only the comparison ran, not the replay or the witness.", *notes),
            approval_digest=result.approval_digest,
            approved=self._case.approved,
        )

    def _run(self, check: Check, only: tuple[str, ...] | None) -> tuple[CommandOutcome, list[str]]:
        """Give the outcome, and those of `only` that gave no result."""
        observed = self._observe(check, only)
        if observed.lost_witness:
            observed = self._observe(replace(check, command=with_shims(check.command or "")), only)
        # The tests that must pass may be among those left out.
        judged = replace(check, must_pass=()) if only else check
        results = observed.heard.results
        missing = (node for node in only or () if node not in results)
        unheard = [node for node in missing if not any(is_part_of(test, node) for test in results)]
        return command_outcome(judged, observed, self._case.root), unheard

    def _observe(self, check: Check, only: tuple[str, ...] | None) -> Observed:
        return observe(partial(run_command, self._stage, self._case.candidate, check), self._case.scratch, only=only)

    def _reason_to_leave_out(self, check: Check) -> str | None:
        if check.command:
            return "It did not fail last time." if self._only and check.id not in self._only else None
        return None if check.uses(SCOPE_VERIFIER) or check.uses(GUARD_VERIFIER) else "A public run leaves it out."
