"""The record of what became of each check. The verdict comes from here, never from pytest's own counts."""

import time
from collections.abc import Sequence

from pytest_sdd.contract.model import Check
from pytest_sdd.evidence.package import log_name
from pytest_sdd.judge.outcomes import Outcome
from pytest_sdd.report.text import printable_lines
from pytest_sdd.results import CheckResult, Status


class Ledger:
    def __init__(self, checks: Sequence[Check], *, reveal: bool) -> None:
        self.began = time.monotonic()
        self.logs: dict[str, str] = {}
        self._checks = checks
        self._positions = {check.id: position for position, check in enumerate(checks, 1)}
        self._reveal = reveal
        self._results: dict[str, CheckResult] = {}

    @property
    def missing(self) -> list[Check]:
        return [check for check in self._checks if check.id not in self._results]

    @property
    def results(self) -> tuple[CheckResult, ...]:
        """One for every check, in the contract's order."""
        for check in self.missing:
            self.record(check, Outcome(Status.NOT_RUN, "The run stopped before this check had a result."))
        return tuple(self._results[check.id] for check in self._checks)

    def shows(self, check: Check) -> bool:
        return self._reveal or not check.sealed

    def record(self, check: Check, outcome: Outcome, began: float = 0.0, ended: float = 0.0) -> CheckResult:
        log = None
        if outcome.output and self.shows(check):
            log = log_name(self._positions[check.id], check.id)
            self.logs[log] = printable_lines(outcome.output)
        self._results[check.id] = CheckResult(
            id=check.id,
            status=outcome.status,
            required=check.required,
            reason=outcome.reason,
            details=outcome.details if self.shows(check) else (),
            observations=outcome.observations,
            sealed=check.sealed,
            started=round(max(began - self.began, 0.0), 3),
            seconds=round(ended - began, 3),
            log=log,
            findings=outcome.findings,
            approval_digest=outcome.approval_digest,
        )
        return self._results[check.id]
