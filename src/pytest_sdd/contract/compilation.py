"""Compiling a contract into a platform's Task, and the documents that the Task refers to."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from pytest_sdd.contract.fields import fields_of
from pytest_sdd.contract.model import Contract, Section, Text
from pytest_sdd.digest import digest_document

TASK, SPECIFICATION, POLICY, COMPLETION = "task.json", "specification.json", "policy.json", "completion.json"
FIELD_MAP = "field-map.json"

_DELIVERABLES = {"sealed_patch_against_input_revision": "sealed_patch"}
_TARGETS = {
    "specification.id": (f"{SPECIFICATION}#/id", f"{TASK}#/input_refs/0"),
    "specification.snapshot": (f"{SPECIFICATION}#/snapshot", f"{TASK}#/input_refs/1"),
    "specification.invariant": (f"{SPECIFICATION}#/invariant", f"{TASK}#/invariants"),
    "task.allowed_writes": (f"{POLICY}#/allowed_writes", f"{TASK}#/input_refs/2"),
    "task.forbidden_actions": (f"{POLICY}#/forbidden_actions", f"{TASK}#/forbidden_actions"),
}


class TaskBudget(Section, frozen=True, kw_only=True, omit_defaults=True):
    wall_seconds: Annotated[float, Meta(gt=0)] | None = None
    model_usd: Annotated[float, Meta(ge=0)] | None = None
    max_actions: Annotated[int, Meta(ge=0)] | None = None


class TaskV1(Section, frozen=True, kw_only=True):
    """A task as an agent platform takes it. What has no key here is in the documents that `input_refs` names."""

    task_id: Text
    tenant: Text
    contract_version: Text
    risk: Text
    input_refs: tuple[Annotated[str, Meta(pattern="^(spec|git|policy|suite):.")], ...]
    deliverables: tuple[Text, ...]
    invariants: tuple[Text, ...]
    forbidden_actions: tuple[Text, ...]
    checks: tuple[Text, ...]
    budget: TaskBudget
    commit_authority: Text


class Compiled(Struct, frozen=True):
    task: TaskV1
    files: dict[str, object]


def compile_task(contract: Contract, *, tenant: str, risk: str, snapshot: str, inputs: Mapping[str, str]) -> Compiled:
    """`snapshot` is a full commit id. `inputs` holds the hashes of the verifiers and the database set-up."""
    task, sections = contract.task, msgspec.to_builtins(contract)
    version = {"task_id": task.task_id, "contract_version": task.contract_version}
    version["contract_digest"] = digest_document(contract)
    specification = version | sections.pop("specification") | {"snapshot": f"git:{snapshot}"}
    policy = version | {"allowed_writes": task.allowed_writes, "forbidden_actions": task.forbidden_actions}
    del sections["task"]
    checks = {"pre_commit_checks": sections.pop("acceptance"), "post_commit_checks": ()}
    completion = version | checks | sections | {"inputs": inputs}
    compiled = TaskV1(
        task_id=task.task_id,
        tenant=tenant,
        contract_version=task.contract_version,
        risk=risk,
        input_refs=(
            f"spec:{contract.specification.id}-{task.contract_version}@{digest_document(specification)}",
            f"git:{snapshot}",
            f"policy:{task.task_id}-{task.contract_version}@{digest_document(policy)}",
            f"suite:{task.task_id}-{task.contract_version}@{digest_document(completion)}",
        ),
        deliverables=tuple(_DELIVERABLES.get(name, name) for name in task.deliverables),
        invariants=contract.specification.invariant,
        forbidden_actions=task.forbidden_actions,
        checks=tuple(check.id for check in contract.acceptance),
        budget=TaskBudget(
            wall_seconds=_whole(task.budget.seconds),
            model_usd=task.budget.model_usd,
            max_actions=task.budget.max_actions,
        ),
        commit_authority=task.commit_authority,
    )
    files = {SPECIFICATION: specification, POLICY: policy, COMPLETION: completion, FIELD_MAP: field_map(contract)}
    return Compiled(compiled, {TASK: compiled, **files})


def field_map(contract: Contract) -> dict[str, Any]:
    """Give the places that each field went to, as a file's name and a JSON pointer."""
    targets = {"--tenant": (f"{TASK}#/tenant",), "--risk": (f"{TASK}#/risk",)} | {
        field: _targets_of(field) for field in fields_of(contract)
    }
    for position, check in enumerate(contract.acceptance):
        places = f"{COMPLETION}#/pre_commit_checks/{position}", f"{TASK}#/checks/{position}"
        targets[f"acceptance.{check.id}"] = places
    for position, check in enumerate(contract.post_commit_checks):
        targets[f"post_commit_checks.{check.id}"] = (f"{COMPLETION}#/post_commit_checks/{position}",)
    return targets


def _targets_of(field: str) -> tuple[str, ...]:
    section, _, key = field.partition(".")
    file = {"specification": SPECIFICATION, "task": TASK}.get(section)
    return _TARGETS.get(field) or (f"{file}#/{key}" if file else f"{COMPLETION}#/{section}",)


def _whole(number: float | None) -> float | None:
    return int(number) if number and number == int(number) else number
