"""How two contracts differ, and whether the second lets more through.

What cannot be shown to be as strict as before counts as wider or lower.
"""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from pytest_sdd.contract.fields import CHECK_LISTS, fields_of
from pytest_sdd.contract.model import Budget, Check, Contract

Direction = Literal["widens", "lowers", "neither"]

_DUTIES = ("specification.invariant", "task.deliverables")


class Difference(Struct, frozen=True):
    field: str
    old: Any
    new: Any
    direction: Direction
    """Whether it widens what a change may do, or lowers what a change must show."""

    @property
    def summary(self) -> str:
        if isinstance(self.old, list) and isinstance(self.new, list):
            moves = (("gains", _only_in(self.new, self.old)), ("loses", _only_in(self.old, self.new)))
            how = " and ".join(f"{verb} {', '.join(items)}" for verb, items in moves if items) or "is reordered"
        else:
            how = "is added" if self.old is None else "is removed" if self.new is None else "changes"
        return f"{self.field} {how}"


def differences(old: Contract, new: Contract) -> tuple[Difference, ...]:
    """The version's label is left out."""
    before, after = fields_of(old), fields_of(new)
    pairs = ((field, before.get(field), after.get(field)) for field in before | after)
    return tuple(
        Difference(field, was, now, _direction(field, was, now))
        for field, was, now in pairs
        if repr(was) != repr(now) and field != "task.contract_version"  # By spelling, since True == 1.
    )


def _direction(field: str, old: Any, new: Any) -> Direction:
    if field == "task.allowed_writes":
        return "neither" if _narrows(old, new) else "widens"
    if field == "task.forbidden_actions":
        return "widens" if _only_in(old, new) else "neither"
    if field == "specification.intentionally_open":
        return "widens" if _only_in(new, old) else "neither"
    if field == "task.budget":
        return "widens" if _spends_more(msgspec.convert(old, Budget), msgspec.convert(new, Budget)) else "neither"
    if field in ("task.commit_authority", "specification.owner", "sandbox", "authorities"):
        return "widens"
    if field in _DUTIES:
        return "lowers" if _only_in(old, new) else "neither"
    if field.partition(".")[0] in CHECK_LISTS:
        kept = old is None or (new and _as_strict(msgspec.convert(old, Check), msgspec.convert(new, Check)))
        return "neither" if kept else "lowers"
    return "lowers"  # Another snapshot, suite or database is another ground to judge on.


def _narrows(old: list[str], new: list[str]) -> bool:
    """Later patterns override earlier ones, so the only safe edits drop a pattern or add an exception."""
    rest = list(new)
    for pattern in old:
        while rest and rest[0] != pattern and rest[0].startswith("!"):
            rest.pop(0)
        if rest and rest[0] == pattern:
            rest.pop(0)
        elif pattern.startswith("!"):
            return False
    return all(pattern.startswith("!") for pattern in rest)


def _spends_more(old: Budget, new: Budget) -> bool:
    limits = ((old.seconds, new.seconds), (old.model_usd, new.model_usd), (old.max_actions, new.max_actions))
    return any(was is not None and (now is None or now > was) for was, now in limits)


def _as_strict(old: Check, new: Check) -> bool:
    def substance(check: Check) -> str:
        return repr((check.command, check.verifier, check.expect, check.arguments, check.database))

    return (
        substance(old) == substance(new)
        and new.required >= old.required
        and new.waivable <= old.waivable
        and set(new.must_pass) >= set(old.must_pass)
        and (old.timeout is None or (new.timeout is not None and new.timeout <= old.timeout))
    )


def _only_in(these: list[str], those: list[str]) -> list[str]:
    return [item for item in these if item not in those]
