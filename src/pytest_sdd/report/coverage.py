"""Which checks are the evidence for each of a contract's promises."""

from collections.abc import Sequence

from msgspec import Struct

from pytest_sdd.contract.model import Contract
from pytest_sdd.results import CheckResult


class Promise(Struct, frozen=True):
    name: str
    kind: str
    checks: tuple[CheckResult, ...]


def promises_of(contract: Contract, results: Sequence[CheckResult]) -> list[Promise]:
    covered = {check.id: check.evidence_for for check in contract.acceptance}
    kinds = {"invariant": contract.specification.invariant, "forbidden action": contract.task.forbidden_actions}
    return [
        Promise(name, kind, tuple(result for result in results if name in covered.get(result.id, ())))
        for kind, names in kinds.items()
        for name in names
    ]
