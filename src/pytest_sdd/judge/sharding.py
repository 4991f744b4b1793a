"""Dealing a contract's checks out to shards."""

from pytest_sdd.contract.model import GUARD_VERIFIER, Contract
from pytest_sdd.results import CheckResult, Status
from pytest_sdd.suite.outcome import IDLE_SHARD

_ELSEWHERE = "It belongs to shard "


def left_to_other_shards(contract: Contract, share: tuple[int, int] | None) -> dict[str, str]:
    """Verifiers are dealt out in turn. Any command may start pytest, so each shard runs it, on a share of its tests."""
    if share is None:
        return {}
    own, shards = share
    dealt = [check for check in contract.acceptance if check.verifier and not check.uses(GUARD_VERIFIER)]
    homes = {check.id: position % shards + 1 for position, check in enumerate(dealt)}
    return {check: f"{_ELSEWHERE}{home}/{shards}." for check, home in homes.items() if home != own}


def is_left_to_another(result: CheckResult) -> bool:
    return result.status is Status.NOT_RUN and result.reason.startswith((_ELSEWHERE, IDLE_SHARD))
