"""One attempt at a case: it runs the commands and the suite guard, and keeps the ledger of results."""

import os
import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

from pytest_sdd.contract.model import GUARD_VERIFIER, Check
from pytest_sdd.errors import CandidateFailed, NotRun, UsageError
from pytest_sdd.evidence.package import open_folder
from pytest_sdd.judge import outcomes
from pytest_sdd.judge.case import Case
from pytest_sdd.judge.ledger import Ledger
from pytest_sdd.judge.outcomes import Outcome
from pytest_sdd.judge.public import PublicRun
from pytest_sdd.judge.sharding import deal
from pytest_sdd.judge.stage import Stage
from pytest_sdd.judge.trial import run_command
from pytest_sdd.judge.verifier_files import read_verifiers
from pytest_sdd.suite.guard import GuardReport, SuiteGuard


class Attempt:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.started_at = datetime.now(UTC)
        self.id = f"{self.started_at:%Y%m%dT%H%M%S}-{os.urandom(4).hex()}"
        self.folder = (case.options.evidence or self._default_folder()).absolute()
        self.ledger = Ledger(case.contract.acceptance, reveal=case.options.reveal)
        self.verifiers = read_verifiers(case.terms, case.options.verifiers)
        self.suite_report: GuardReport | None = None
        budget = case.contract.task.budget.seconds
        self.stage = Stage(case, self.folder, time.monotonic() + budget if budget else None)
        self.public = PublicRun(case, self.stage) if case.options.public else None
        self._deal = deal(case)
        self.left_out = self.public.left_out if self.public else self._deal.elsewhere
        """The checks that this kind of run never includes, each with the reason."""
        self._commands: dict[str, Future[tuple[Outcome, float, float]]] = {}
        self._opened = False
        # In place, commands share the user's files, so they take turns.
        self._pool = ThreadPoolExecutor(1 if self.public else (os.process_cpu_count() or 1) + 1)

    @cached_property
    def guard(self) -> SuiteGuard:
        case = self.case
        return SuiteGuard(
            snapshot=case.snapshot,
            candidate=case.candidate,
            spec=case.spec,
            commands=tuple(check for check in case.contract.commands if check.id not in self.left_out),
            run=partial(run_command, self.stage),
            environment_key=self.stage.environment_key,
            scratch=case.scratch,
            trusted_findings=case.trusted_findings,
            approved=case.options.approved,
            shards=self._deal.split,
        )

    def open_folder(self) -> None:
        if not self._opened:
            if not self.case.options.evidence:
                open_folder(self.folder.parent)
            open_folder(self.folder)
            self._opened = True

    def begin(self, selected: Iterable[Check]) -> None:
        """Start all that these checks need, side by side."""
        self.open_folder()
        checks = [check for check in selected if not self.reason_not_to_run(check)]
        if any(self.stage.will_need_database(check) for check in checks):
            self.stage.warm_up_database()
        guard = None if self.public else self.guard
        for check in checks:
            if check.command and check.id not in self._commands:
                self._commands[check.id] = self._pool.submit(self._run_command, check)
        if guard and any(check.uses(GUARD_VERIFIER) for check in checks):
            guard.warm_up()

    def reason_not_to_run(self, check: Check) -> str | None:
        return self.case.obstacle or self.left_out.get(check.id)

    def await_command(self, check: Check) -> tuple[Outcome, float, float]:
        """Give the outcome, with the clock's readings at its start and end."""
        return self._commands[check.id].result()

    def judge_suite(self) -> GuardReport:
        self.suite_report = self.public.judge_suite() if self.public else self.guard.judge()
        return self.suite_report

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self.stage.close()
        self._pool.shutdown()

    def _run_command(self, check: Check) -> tuple[Outcome, float, float]:
        began = time.monotonic()
        try:
            done = self.public.run_command(check) if self.public else self.guard.run_command(check)
            outcome = Outcome(done.status, done.reason, tuple(done.details), output=done.output)
        except (NotRun, CandidateFailed) as error:
            outcome = outcomes.of_stop(error, shown=True)
        except Exception as error:
            outcome = outcomes.of_fault(error)
        return outcome, began, time.monotonic()

    def _default_folder(self) -> Path:
        parent = self.case.repository.top / self.case.root / ".sdd"
        if parent.resolve() != parent:
            raise UsageError(f"{parent} is behind a symbolic link.", "Name a folder with --sdd-evidence.")
        return parent / self.id
