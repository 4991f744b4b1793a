"""Dealing a contract's checks out to shards."""

from msgspec import Struct

from pytest_sdd.contract.model import GUARD_VERIFIER
from pytest_sdd.judge.case import Case
from pytest_sdd.results import CheckResult, Status
from pytest_sdd.suite.comparison.commands import Reach
from pytest_sdd.suite.guard import NO_SUITE
from pytest_sdd.suite.outcome import IDLE_SHARD

_ELSEWHERE = "It belongs to shard "


class Deal(Struct, frozen=True):
    split: dict[str, tuple[int, int]] = {}
    """The commands that run in every shard, each with this one's share of its tests."""
    elsewhere: dict[str, str] = {}
    """The checks that another shard runs whole, each with the reason."""


def deal(case: Case) -> Deal:
    """Split each command that is seen to start pytest. Deal out the other checks in turn, all but the guard."""
    if (share := case.options.share) is None:
        return Deal()
    own, shards = share
    commands = case.contract.commands
    split = {check.id: share for check in commands if Reach(case.snapshot, case.root, [check.command or ""]).runs}
    dealt = [check for check in case.contract.acceptance if check.id not in split and not check.uses(GUARD_VERIFIER)]
    homes = {check.id: position % shards + 1 for position, check in enumerate(dealt)}
    return Deal(split, {check: f"{_ELSEWHERE}{home}/{shards}." for check, home in homes.items() if home != own})


def is_left_to_another(result: CheckResult) -> bool:
    """Whether a shard had no part in this check. If none had, the check did not run."""
    return result.status is Status.NOT_RUN and result.reason.startswith((_ELSEWHERE, IDLE_SHARD, NO_SUITE))
