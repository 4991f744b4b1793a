"""From what a verifier returned or raised to a result that gives nothing sealed away."""

import math
import traceback
from collections.abc import Mapping, Sequence
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from pytest_sdd.contract.expect import holds
from pytest_sdd.contract.model import Check, Task
from pytest_sdd.errors import CandidateFailed, NotRun
from pytest_sdd.report.findings import describe_findings
from pytest_sdd.report.text import count
from pytest_sdd.results import Finding, Status
from pytest_sdd.suite.guard import GuardReport

_TEXT_SHOWN = 200
REVEAL = "--sdd-reveal shows more."


class Outcome(Struct, frozen=True):
    status: Status
    reason: str
    details: tuple[str, ...] = ()
    observations: dict[str, object] = {}
    output: str = ""
    findings: tuple[Finding, ...] | None = None
    approval_digest: str | None = None


def of_observations(check: Check, task: Task, observed: object, explanation: Sequence[str], *, shown: bool) -> Outcome:
    assert check.expect
    if not isinstance(observed, Mapping):
        cause = f"The verifier gave {type(observed).__name__}, not a mapping of observations."
        return Outcome(Status.NOT_RUN, f"{cause} Return a dict.")
    scalars = {str(name): _scalar(value) for name, value in observed.items() if _is_scalar(value)}
    try:
        held = holds(check.expect, observed, task)
    except NotRun as error:
        return Outcome(Status.NOT_RUN, str(error), observations=scalars)
    values = ", ".join(f"{name} = {value!r}" for name, value in scalars.items())
    with_values = f", with {values}" if values and check.sealed else ""
    if held:
        return Outcome(Status.PASS, check.expect + with_values, observations=scalars)
    return Outcome(Status.FAIL, f"expected {check.expect}{with_values}", tuple(explanation) if shown else (), scalars)


def with_suite_report(outcome: Outcome, report: GuardReport) -> Outcome:
    findings = tuple(report.findings)
    reason = f"{count(len(findings), 'finding')}" if findings and outcome.status is Status.FAIL else outcome.reason
    if outcome.status is Status.PASS and not findings:
        reason = "the test changes are approved" if report.approved else "no finding"
    details = (*describe_findings(findings, report.approval_digest), *report.notes)
    return replace(outcome, reason=reason, details=details, findings=findings, approval_digest=report.approval_digest)


def of_stop(error: NotRun | CandidateFailed, *, shown: bool) -> Outcome:
    if isinstance(error, NotRun):
        return Outcome(Status.NOT_RUN, str(error))
    if shown:
        return Outcome(Status.FAIL, error.cause, output=error.output)
    return Outcome(Status.FAIL, f"The candidate crashed or timed out. {REVEAL}")


def of_fault(error: Exception) -> Outcome:
    """For trouble in the judge itself, such as a full disk."""
    trace = "".join(traceback.format_exception(error))
    return Outcome(Status.NOT_RUN, f"The judge could not run it: {type(error).__name__}: {error}", output=trace)


def _is_scalar(value: object) -> bool:
    return value is None or isinstance(value, bool | int | float | Decimal | str)


def _scalar(value: object) -> object:
    """Give a value that canonical JSON can hold."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float) and abs(value) < 2**53 and math.isfinite(value):
        return int(value) if isinstance(value, int) else float(value)
    return str(Decimal(value) if isinstance(value, int) else value)[:_TEXT_SHOWN]
