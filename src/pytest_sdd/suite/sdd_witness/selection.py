"""Names the tests that pytest collected, and keeps those that the plan asks for."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from .plan import Plan, file_of, function_of, printable

MAX_PARAMETER_CHARACTERS = 400

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


class Selection:
    def __init__(self, plan: Plan) -> None:
        self.tests: dict[str, tuple[str, pytest.Item]] = {}
        """The id from the top of the repository, and the item, by pytest's own id."""
        self.narrowed = False
        self._plan = plan
        self._defined: set[str] = set()
        self._wanted = None if plan.only is None else {file_of(test) for test in plan.only}

    def id_of(self, node: Any) -> str:
        _, separator, name = str(node.nodeid).partition("::")
        if "@" in name and node.get_closest_marker("xdist_group") and not name.endswith(node.name):
            name = name.rpartition("@")[0]
        return self._plan.path(str(node.path)) + separator + printable(name)

    def ignores(self, path: Path) -> bool:
        if self._wanted is None or path.name == "__init__.py" or os.path.isdir(path):
            return False
        return self._plan.path(str(path)) not in self._wanted

    def found(self, nodes: Sequence[Any]) -> None:
        """Note what a module or class defines, before options and hooks deselect any of it."""
        functions = {getattr(node, "originalname", None): node for node in nodes}
        self._defined.update(function_of(self.id_of(node)) for name, node in functions.items() if name)

    def settle(self, items: list[pytest.Item]) -> dict[str, Any]:
        """Drop the items that are not to run, and describe the collection."""
        named = [(self.id_of(item), item) for item in items]
        if self._plan.only is not None or self._plan.shard:
            named = [(test, item) for test, item in named if self._plan.keeps(test)]
        self.tests = {item.nodeid: (test, item) for test, item in named}
        kept = [] if self._plan.survey else [item for _, item in named]
        self.narrowed = len(kept) < len(items) or self._plan.only is not None
        items[:] = kept
        return {
            "tests": [test for test, _ in named],
            "defined": sorted(self._defined),
            "parameters": {test: _parameters(item) for test, item in named if self._plan.parameters},
        }


def _parameters(item: Any) -> str:
    values = _ADDRESS.sub("", ascii(getattr(getattr(item, "callspec", None), "params", None)))
    marks = sorted(mark.name for mark in item.iter_markers())
    return f"{hashlib.sha256(f'{values}{marks}'.encode()).hexdigest()} {values[:MAX_PARAMETER_CHARACTERS]}"
