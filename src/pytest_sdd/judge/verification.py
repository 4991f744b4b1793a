"""Running one verifier through pytest's fixtures, and judging whatever comes of it."""

import signal
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from pytest_sdd.contract.model import GUARD_VERIFIER, Check
from pytest_sdd.errors import CandidateFailed, NotRun
from pytest_sdd.judge import outcomes
from pytest_sdd.judge.attempt import Attempt
from pytest_sdd.judge.fixtures import TRIAL
from pytest_sdd.judge.items import OBSERVED, CheckItem
from pytest_sdd.judge.outcomes import REVEAL, Outcome
from pytest_sdd.judge.trial import DATABASE_LOST, Trial
from pytest_sdd.results import Status

_GRACE_SECONDS = 1.0
"""How long after a timeout a verifier has to hear of it from the candidate's process."""


class _Overdue(BaseException):
    """Not an Exception, so that a verifier's own retry loop cannot swallow it."""


def verify(attempt: Attempt, item: CheckItem, next_item: pytest.Item | None) -> Outcome:
    check, shown = item.check, attempt.ledger.shows(item.check)
    with Trial(attempt.stage, attempt.case.candidate, check) as trial:
        item.stash[TRIAL] = trial
        errors, printed = _run_phases(item, next_item, trial)
        if not errors:
            task = attempt.case.contract.task
            outcome = outcomes.of_observations(check, task, item.stash[OBSERVED], trial.explanation, shown=shown)
        else:
            outcome = _of_error(check, errors[0], trial, shown=shown)
        if trial.database_lost:
            outcome = Outcome(Status.NOT_RUN, DATABASE_LOST)
    if check.uses(GUARD_VERIFIER) and attempt.suite_report:
        return outcomes.with_suite_report(outcome, attempt.suite_report)
    ran = "".join(process.output_so_far for process in trial.processes) if shown else ""
    return replace(outcome, output=printed + (ran if outcome.output in ran else ran + outcome.output))


def _run_phases(item: CheckItem, next_item: pytest.Item | None, trial: Trial) -> tuple[list[BaseException], str]:
    """An assertion after a fixture's `yield` counts too, so the teardown is part of the verification."""
    hooks = item.ihook
    errors: list[BaseException] = []
    phases: tuple[Callable[[], object], ...] = (
        lambda: hooks.pytest_runtest_setup(item=item),
        lambda: errors or hooks.pytest_runtest_call(item=item),
        lambda: hooks.pytest_runtest_teardown(item=item, nextitem=next_item),
    )
    for phase in phases:
        try:
            with _alarm(trial):
                phase()
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A skip or an exit must not end the run, or pass for a result.
            errors.append(error)
    report = pytest.TestReport.from_item_and_call(item, pytest.CallInfo.from_call(lambda: None, "teardown"))
    return errors, "".join(text for _, text in report.sections)


@contextmanager
def _alarm(trial: Trial) -> Iterator[None]:
    def seconds_left() -> float | None:
        deadline = trial.stage.deadline
        limits = [left for left in (trial.seconds_left, deadline and deadline - time.monotonic()) if left is not None]
        return min(limits) if limits else None

    def ring(*_: object) -> None:
        left = seconds_left() or 0.0
        signal.setitimer(signal.ITIMER_REAL, max(left, 0.0) + _GRACE_SECONDS)
        if left <= 0:
            raise _Overdue

    left = seconds_left()
    if left is None:
        yield
        return
    previous = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, max(left, 0.0) + _GRACE_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def _of_error(check: Check, error: BaseException, trial: Trial, *, shown: bool) -> Outcome:
    status = Status.NOT_RUN
    match error:
        case NotRun() | CandidateFailed():
            return outcomes.of_stop(error, shown=shown)
        case _Overdue() if trial.timed_out:
            return Outcome(Status.FAIL, "The candidate timed out.")
        case _Overdue():
            return Outcome(status, "The verifier ran out of time. Raise `timeout` or `wall_seconds`.")
        case pytest.FixtureLookupError() if error.argname == check.fixture_name:
            remedy = "Define it in `suite.verifiers` on the trusted ref, or pass --sdd-verifiers."
            return Outcome(status, f"There is no verifier fixture `{check.fixture_name}`. {remedy}")
        case pytest.FixtureLookupError():
            cause = f"The verifier needs the fixture `{error.argname}`, which is missing or did not load."
        case pytest.skip.Exception() | pytest.xfail.Exception():
            cause = "The verifier was skipped."
        case AssertionError() | pytest.fail.Exception() if check.sealed:
            status, cause = Status.FAIL, "An assertion in the verifier failed."
        case _:
            cause = f"The verifier is broken: it raised {type(error).__name__}."
    if not shown:
        return Outcome(status, f"{cause} {REVEAL}")
    return Outcome(status, cause, tuple(str(error).splitlines()), output="".join(traceback.format_exception(error)))
