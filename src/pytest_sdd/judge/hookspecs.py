"""Hooks for other plugins. They observe; none can change a result. PYTEST_DONT_REWRITE"""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_sdd.contract.model import Contract
    from pytest_sdd.evidence.model import Evidence
    from pytest_sdd.results import CheckResult


def pytest_sdd_contract_loaded(contract: Contract) -> None:
    """The contract in force is known, with its implied checks."""


def pytest_sdd_check_result(result: CheckResult) -> None:
    """A check has its result. This is called once for every check, those that did not run too."""


def pytest_sdd_evidence_ready(evidence: Evidence, folder: Path) -> None:
    """The evidence has been written to `folder`."""
