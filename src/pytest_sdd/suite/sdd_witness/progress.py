"""Reads the marks that one test left: which functions it entered, and which of their assertions held."""

from __future__ import annotations

import sys
import traceback
from typing import Any

import pytest

from .marking import ENTERED, Function, Site
from .plan import Plan

MAX_BROKEN_ASSERTIONS = 100

_FAILURES = (AssertionError, pytest.fail.Exception)


class Progress:
    def __init__(self) -> None:
        self.marks: set[str] = set()
        self.broken: set[str] = set()
        self.failures: list[tuple[str, BaseException]] = []
        self._functions: dict[str, Function] = {}
        self._defined: set[str] = set()
        self._asserting: set[str] = set()

    def clear(self) -> None:
        self.marks.clear()
        self.broken.clear()
        self.failures.clear()

    def learn(self, functions: dict[str, Function]) -> None:
        self._functions.update(functions)
        for name, sites in functions.values():
            self._defined.add(name)
            if any(not site.callee for site in sites):
                self._asserting.add(name)

    def account(self, test_name: str, *, random: bool) -> dict[str, Any]:
        """Describe what a passing test left out. One with `random` inputs may miss any branch by chance."""
        marks = self.marks.copy()
        entered = [self._functions[mark] for mark in marks if mark in self._functions]
        sites = [site for function in entered for site in function.sites if self._counts(site)]
        missed = [site for site in sites if site.name not in marks and not (random and site.optional)]
        fields: dict[str, Any] = {}
        if missed:
            fields["missed"] = {site.name: site.optional for site in missed}
            fields["idle"] = len(missed) == len(sites)
        if test_name in self._defined and all(function.name != test_name for function in entered):
            fields["bypassed"] = True
        return fields

    def swallowed(self, plan: Plan) -> list[str]:
        """List the failed assertions that were caught in source, and so never came back to the suite."""
        sites = []
        for site, error in self.failures:
            files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
            outermost = next((name for name in files if plan.is_source(name) or plan.path(name) in plan.suite), "")
            if plan.is_source(outermost):
                sites.append(site)
        return sorted(set(sites))

    def trace(self) -> dict[str, Any]:
        return {"held": [mark for mark in self.marks.copy() if mark[0] != ENTERED], "broken": list(self.broken)}

    def _counts(self, site: Site) -> bool:
        return not site.callee or site.callee in self._asserting


# Modules stay imported when a script calls pytest.main() again, and go on marking the same set.
PROGRESS = Progress()


def broke(site: str) -> None:
    """Note the exception that is leaving an assertion."""
    error = sys.exc_info()[1]
    if isinstance(error, _FAILURES):
        PROGRESS.broken.add(site)
        if len(PROGRESS.failures) < MAX_BROKEN_ASSERTIONS:
            PROGRESS.failures.append((site, error))
