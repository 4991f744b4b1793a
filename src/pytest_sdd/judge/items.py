"""Checks as pytest items, and results as pytest reports."""

from pathlib import Path
from typing import Any, Literal

import pytest

from pytest_sdd.contract.model import Check
from pytest_sdd.report.text import printable
from pytest_sdd.results import CheckResult, Status

OBSERVED = pytest.StashKey[object]()


class ContractFile(pytest.File):
    checks: tuple[Check, ...]

    def collect(self) -> list[CheckItem]:
        return [CheckItem.from_parent(self, name=check.id, callobj=observe, check=check) for check in self.checks]


class CheckItem(pytest.Function):
    """A function item, since only those can use fixtures."""

    def __init__(self, *, check: Check, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.check = check

    def reportinfo(self) -> tuple[Path, int | None, str]:
        return self.path, 0, self.name  # pytest needs a line to give a warning about an item.

    def report(self, result: CheckResult, *, counts: bool) -> None:
        """Tell pytest the result. A check that `counts` and did not run is an error; any other shortfall is a skip."""
        text = "\n".join(map(printable, (f"{result.status}: {result.reason}", *result.details)))
        if result.status is Status.PASS:
            self._log("setup")
            self._log("call", seconds=result.seconds)
        elif not counts:
            self._log("setup", "skipped", (self.location[0], 0, text), result.seconds)
        elif result.status is Status.FAIL:
            self._log("setup")
            self._log("call", "failed", text, result.seconds)
        else:
            self._log("setup", "failed", text, result.seconds)
        self._log("teardown")

    def _log(
        self,
        when: Literal["setup", "call", "teardown"],
        outcome: Literal["passed", "failed", "skipped"] = "passed",
        text: str | tuple[str, int, str] | None = None,
        seconds: float = 0.0,
    ) -> None:
        report = pytest.TestReport(self.nodeid, self.location, {}, outcome, text, when, duration=seconds)
        self.ihook.pytest_runtest_logreport(report=report)


def observe(request: pytest.FixtureRequest) -> None:
    request.node.stash[OBSERVED] = request.getfixturevalue(request.node.check.fixture_name)
