"""Folds the reports of one test, with its phases and subtests, into one result."""

from __future__ import annotations

import traceback
import unittest
from typing import Any

import pytest

from .plan import Plan, printable

MAX_MESSAGE_CHARACTERS = 300

_SKIPS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)
_STRICT_PASSES = ("[XPASS(strict)]", "Unexpected success", "Failed: Unexpected success")
_WORST_FIRST = ("failed", "strict-xpassed", "skipped", "xfailed", "xpassed", "passed", "unfinished")


class Attempt:
    def __init__(self, plan: Plan) -> None:
        self.outcome = "unfinished"
        self.rerun = False
        self.fields: dict[str, Any] = {}
        self.liars: dict[str, str] = {}
        self._plan = plan

    def saw_exception(self, info: pytest.ExceptionInfo[BaseException]) -> None:
        """Note what a phase raised, before any plugin has made a report of it."""
        self.fields["raised"] = True
        try:
            error = info.value
        except TypeError:  # pytest-subtests wraps what it is given twice.
            return
        for raised in (error, error.__context__):
            if raised is not None and isinstance(raised, _SKIPS):
                for frame, line in traceback.walk_tb(raised.__traceback__):
                    filename = frame.f_code.co_filename
                    ours = self._plan.is_source(filename) or self._plan.path(filename) in self._plan.suite
                    if ours and not frame.f_globals.get("__name__", "").startswith("pluggy"):
                        self.fields["origin"] = f"{self._plan.path(filename)}:{line}"

    def saw_report(self, report: Any) -> None:
        outcome = report.outcome
        if outcome == "rerun":
            self.rerun = True
            return
        if hasattr(report, "context") and outcome != "failed":  # A subtest.
            if outcome == "skipped":
                self.fields["skipped_subtests"] = self.fields.get("skipped_subtests", 0) + 1
            return
        if outcome == "passed" and report.when != "call":
            return
        if outcome not in ("passed", "skipped"):
            outcome = "strict-xpassed" if message_of(report).startswith(_STRICT_PASSES) else "failed"
        elif hasattr(report, "wasxfail"):
            outcome = "xpassed" if outcome == "passed" else "xfailed"
        if _WORST_FIRST.index(outcome) < _WORST_FIRST.index(self.outcome):
            self.outcome = outcome
            if outcome != "passed":
                self.fields["message"] = message_of(report)


def message_of(report: Any) -> str:
    """Give the one line that best says why a test did not pass."""
    cause = report.longrepr
    if hasattr(report, "wasxfail"):
        text = report.wasxfail
    elif isinstance(cause, tuple):
        text = cause[2].replace("Skipped: ", "", 1)
    else:
        text = getattr(getattr(cause, "reprcrash", None), "message", None) or str(cause).strip().rpartition("\n")[2]
    return printable(str(text).partition("\n")[0][:MAX_MESSAGE_CHARACTERS])
