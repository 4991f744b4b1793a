"""Clears additions to data files that only bring new tests, as a new golden case does."""

import posixpath
from collections import Counter
from collections.abc import Callable, Sequence

from pytest_sdd.candidate.tree import Tree
from pytest_sdd.results import Finding
from pytest_sdd.suite.sdd_witness.plan import function_of

MAX_SURVEYS = 8
"""Additions that need more collections than this to tell apart stay findings."""

Survey = Callable[[Tree], dict[str, str] | None]
"""Gives the parameters of each test that the commands collect from a tree, or None if that fails."""


def uncleared(provisional: Sequence[Finding], replay: Tree, candidate: Tree, survey: Survey) -> list[Finding]:
    """Lay the additions over the old suite. Each must bring rows, and leave the old rows as they were."""
    paths = list(dict.fromkeys(finding.path for finding in provisional))
    before = survey(replay) if paths else None

    def new_rows(added: list[str]) -> list[str]:
        after = survey(replay.overlay({path: candidate.entries.get(path) for path in added}))
        if before is None or after is None or _rows(before) - _rows(after):
            return []
        new = _rows(after) - _rows(before)
        return [f"{test} {values}" for test, values in after.items() if (function_of(test), values) in new]

    rows = new_rows(paths) if before is not None else []
    if not rows:
        return list(provisional)
    unnamed = [path for path in paths if len(paths) > 1 and not _is_named(path, replay, rows)]
    unused = unnamed if len(unnamed) > MAX_SURVEYS else [path for path in unnamed if not new_rows([path])]
    return [finding for finding in provisional if finding.path in unused]


def _rows(parameters: dict[str, str]) -> Counter[tuple[str, str]]:
    return Counter((function_of(test), values) for test, values in parameters.items())


def _is_named(path: str, replay: Tree, rows: list[str]) -> bool:
    """Say whether a new row names this new file, or its new folder. A case is often an input with its output."""
    folder, name = posixpath.split(path)
    names = [name.partition(".")[0]] + [posixpath.basename(folder)] * (not replay.under(folder))
    return path not in replay and any(each and each in row.partition("[")[2] for each in names for row in rows)
