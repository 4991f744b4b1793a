"""Reads the marks that one test left: which functions it entered, and which of their assertions held."""

from __future__ import annotations

from typing import Any

from .marking import ENTERED, TRIED, Function, Site


class Progress:
    def __init__(self) -> None:
        self.marks: set[str] = set()
        self._functions: dict[str, Function] = {}
        self._defined: set[str] = set()
        self._asserting: set[str] = set()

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

    def trace(self) -> dict[str, Any]:
        marks = self.marks.copy()
        return {
            "tried": [mark[1:] for mark in marks if mark[0] == TRIED],
            "held": [mark for mark in marks if mark[0] not in (TRIED, ENTERED)],
        }

    def _counts(self, site: Site) -> bool:
        return not site.callee or site.callee in self._asserting


# Modules stay imported when a script calls pytest.main() again, and go on marking the same set.
PROGRESS = Progress()
