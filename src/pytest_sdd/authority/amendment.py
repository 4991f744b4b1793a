"""Amendments: each signed one turns a version of the contract into the next."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, field

from pytest_sdd.authority.signed import Closed, Moment, Signature, Signed
from pytest_sdd.authority.trust import Keyring, Refusal
from pytest_sdd.authority.usage import Effect
from pytest_sdd.contract.differences import Difference, differences
from pytest_sdd.contract.fields import contract_of, fields_of
from pytest_sdd.contract.model import Contract, Text
from pytest_sdd.digest import digest_document
from pytest_sdd.errors import UsageError

_FIXED = {
    "authorities": "Keys are read from the trusted ref, so change them there.",
    "task.task_id": "Another task needs a contract of its own.",
    "specification.id": "Another specification needs a contract of its own.",
}
_AGAIN = "Draft it again with `sdd amend`."


class Change(Closed, frozen=True, kw_only=True, omit_defaults=True):
    allowed_writes_add: tuple[Text, ...] = ()
    fields: dict[str, Any] = field(default_factory=dict)
    """New values by field, such as `task.budget` or `acceptance.CHECK_ID`. A null removes the field."""
    approve: Text | None = None
    """The gate's digest of a candidate's edits to tests and trusted files."""


class Amendment(Closed, frozen=True, kw_only=True):
    """A proposed next version of a contract. It holds once the contract's commit authority has signed it."""

    schema_version: Literal["amendment/v1"]
    amendment: Text
    task_id: Text
    from_version: Text = field(name="from")
    from_digest: Text
    to: Text
    change: Change
    reason: Text
    impact: Text
    widens: tuple[str, ...]
    lowers: tuple[str, ...]
    effects: tuple[Effect, ...]
    required_authority: Text
    author: Text
    created_at: Moment
    signatures: tuple[Signature, ...] = ()


class Step(Struct, frozen=True):
    document: Signed[Amendment]
    signers: tuple[str, ...]


class Amended(Struct, frozen=True):
    contract: Contract
    steps: tuple[Step, ...]
    refusals: tuple[Refusal, ...]

    @property
    def effects(self) -> tuple[Effect, ...]:
        return tuple(dict.fromkeys(effect for step in self.steps for effect in step.document.value.effects))


def draft_amendment(
    contract: Contract, change: Change, *, reason: str, author: str, effects: Sequence[Effect], now: datetime
) -> Amendment:
    task, to = contract.task, next_label(contract.task.contract_version)
    found = differences(contract, changed(contract, change, to))
    if not (found or change.approve):
        raise UsageError("The amendment would change nothing.", "Pass a new --allow-write, --edited or --approve.")
    widens, lowers = _directions(found, change)
    lines = [each.summary for each in found] + [f"approves the edits {change.approve}"] * bool(change.approve)
    verdicts = f"widens {', '.join(widens) or 'nothing'}; lowers {', '.join(lowers) or 'nothing'}"
    return Amendment(
        schema_version="amendment/v1",
        amendment=f"AM-{task.task_id}-{to}",
        task_id=task.task_id,
        from_version=task.contract_version,
        from_digest=digest_document(contract),
        to=to,
        change=change,
        reason=reason,
        impact=f"{'; '.join(lines)}. It {verdicts}.",
        widens=widens,
        lowers=lowers,
        effects=tuple(effects),
        required_authority=task.commit_authority,
        author=author,
        created_at=now,
    )


def next_label(label: str) -> str:
    numbered = re.fullmatch(r"(.*?)([0-9]{1,9})", label)
    return f"{numbered[1]}{int(numbered[2]) + 1:0{len(numbered[2])}}" if numbered else f"{label}.1"


def changed(contract: Contract, change: Change, label: str) -> Contract:
    for name in change.fields:
        if name in _FIXED:
            raise UsageError(f"An amendment cannot change `{name}`.", _FIXED[name])
    fields = fields_of(contract) | change.fields | {"task.contract_version": label}
    if change.allowed_writes_add:
        others = fields_of(contract_of(fields, "the amended contract"))["task.allowed_writes"]
        kept = [pattern for pattern in others if pattern not in change.allowed_writes_add]
        fields["task.allowed_writes"] = [*kept, *dict.fromkeys(change.allowed_writes_add)]
    return contract_of(fields, "the amended contract")


def amend(contract: Contract, documents: Sequence[Signed[Amendment]], keyring: Keyring) -> Amended:
    """Follow the chain from this version, in whatever order the documents come. Any refusal voids the result."""
    waiting = list({document.digest: document for document in documents}.values())
    steps: list[Step] = []
    refusals: list[Refusal] = []
    while waiting:
        digest = digest_document(contract)
        document = next((each for each in waiting if each.value.from_digest == digest), waiting[0])
        waiting.remove(document)
        tally = keyring.tally(document, contract.task.commit_authority, document.value.author)
        misfits = list(_misfits(contract, document))
        refusals += [*tally.refusals, *misfits]
        if not misfits:
            contract = changed(contract, document.value.change, document.value.to)
            steps.append(Step(document, tally.signers))
    return Amended(contract, tuple(steps), tuple(refusals))


def _misfits(contract: Contract, document: Signed[Amendment]) -> Iterator[Refusal]:
    name, amendment, task = document.name, document.value, contract.task
    if amendment.task_id != task.task_id:
        yield Refusal("another_task", f"{name} amends another task, {amendment.task_id}. {_AGAIN}")
    elif (amendment.from_version, amendment.from_digest) != (task.contract_version, digest_document(contract)):
        versions = f"{version_name(amendment.from_version, amendment.from_digest)}, not {version_of(contract)}"
        yield Refusal("stale", f"{name} is stale: it amends {versions}. Pass those before it, or draft it again.")
    elif amendment.required_authority != task.commit_authority:
        cause = f"{name} chooses `{amendment.required_authority}` as its authority, not `{task.commit_authority}`."
        yield Refusal("own_authority", f"{cause} {_AGAIN}")
    elif amendment.to == amendment.from_version:
        yield Refusal("same_label", f"{name} keeps the label {amendment.to} for a new version. {_AGAIN}")
    else:
        try:
            found = differences(contract, changed(contract, amendment.change, amendment.to))
        except UsageError as error:
            yield Refusal("bad_change", f"{name} cannot be applied: {error}")
        else:
            if _directions(found, amendment.change) != (amendment.widens, amendment.lowers):
                yield Refusal("understated", f"{name} misstates what it widens or lowers. {_AGAIN}")


def _directions(found: Sequence[Difference], change: Change) -> tuple[tuple[str, ...], tuple[str, ...]]:
    lowers = [each.field for each in found if each.direction == "lowers"]
    return (
        tuple(each.field for each in found if each.direction == "widens"),
        (*lowers, "tests and trusted files") if change.approve else tuple(lowers),
    )


def version_of(contract: Contract) -> str:
    return version_name(contract.task.contract_version, digest_document(contract))


def version_name(label: str, digest: str) -> str:
    return f"{label} ({digest.removeprefix('sha256:')[:12]})"
