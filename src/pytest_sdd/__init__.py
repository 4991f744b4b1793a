"""Sealed acceptance suites for pytest.

The names here are what verifiers and plugins use. Each is loaded on first use, since every pytest run imports this.
"""

lazy from pytest_sdd.candidate.launch import Exit
lazy from pytest_sdd.contract.model import Check, Contract
lazy from pytest_sdd.database.database import Database
lazy from pytest_sdd.errors import CandidateFailed, NotRun
lazy from pytest_sdd.evidence.model import Evidence
lazy from pytest_sdd.judge.handle import Candidate, Running
lazy from pytest_sdd.judge.outbox import Outbox
lazy from pytest_sdd.results import CheckResult, Finding, Status, Verdict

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
