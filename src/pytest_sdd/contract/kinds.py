"""The six kinds of specification, and the fields in which a contract holds each."""

from msgspec import Struct

from pytest_sdd.contract.fields import fields_of
from pytest_sdd.contract.model import Contract

_KINDS = {
    "business": ("specification.id", "specification.owner"),
    "task": ("task.deliverables", "specification.invariant", "task.budget", "specification.snapshot"),
    "tool": ("sandbox", "database", "task.forbidden_actions"),
    "policy": ("task.allowed_writes", "task.forbidden_actions", "authorities"),
    "verification": ("acceptance", "suite"),
    "release": ("task.commit_authority", "authorities", "post_commit_checks"),
}


class Kind(Struct, frozen=True):
    name: str
    held_in: tuple[str, ...]
    not_given: tuple[str, ...]


def kinds_of(contract: Contract) -> tuple[Kind, ...]:
    given = {name for field, value in fields_of(contract).items() if value for name in (field, field.partition(".")[0])}
    return tuple(
        Kind(name, tuple(each for each in fields if each in given), tuple(each for each in fields if each not in given))
        for name, fields in _KINDS.items()
    )
