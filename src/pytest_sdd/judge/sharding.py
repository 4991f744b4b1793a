"""Dealing a contract's checks out to shards."""

from pytest_sdd.contract.model import GUARD_VERIFIER, Check, Contract


def runs_on_every_shard(check: Check) -> bool:
    """A command may start pytest, whose tests are then dealt out in its place."""
    return check.command is not None or check.uses(GUARD_VERIFIER)


def shard_of_each(contract: Contract, shards: int) -> dict[str, int]:
    dealt = [check for check in contract.acceptance if not runs_on_every_shard(check)]
    return {check.id: position % shards + 1 for position, check in enumerate(dealt)}


def left_to_other_shards(contract: Contract, share: tuple[int, int] | None) -> dict[str, str]:
    if share is None:
        return {}
    own, shards = share
    homes = shard_of_each(contract, shards)
    return {check: f"It belongs to shard {home}/{shards}." for check, home in homes.items() if home != own}
