"""Sealed acceptance suites for pytest.

The names here are what verifiers and plugins use. Each is loaded on first use, since every pytest run imports this.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_sdd.candidate.launch import Exit
    from pytest_sdd.contract.model import Check, Contract
    from pytest_sdd.database.database import Database
    from pytest_sdd.errors import CandidateFailed, NotRun
    from pytest_sdd.evidence.model import Evidence
    from pytest_sdd.judge.handle import Candidate, Running
    from pytest_sdd.judge.outbox import Outbox
    from pytest_sdd.results import CheckResult, Finding, Status, Verdict

__version__ = "0.1.0"
__all__ = [
    "Candidate",
    "CandidateFailed",
    "Check",
    "CheckResult",
    "Contract",
    "Database",
    "Evidence",
    "Exit",
    "Finding",
    "NotRun",
    "Outbox",
    "Running",
    "Status",
    "Verdict",
]

_HOMES = {
    "candidate.launch": ("Exit",),
    "contract.model": ("Check", "Contract"),
    "database.database": ("Database",),
    "errors": ("CandidateFailed", "NotRun"),
    "evidence.model": ("Evidence",),
    "judge.handle": ("Candidate", "Running"),
    "judge.outbox": ("Outbox",),
    "results": ("CheckResult", "Finding", "Status", "Verdict"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
