"""What the agent that carries out a task needs to know. It is built from a list of what may be shown."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import msgspec

from pytest_sdd.contract.model import Check
from pytest_sdd.digest import digest_document
from pytest_sdd.judge.version import Version
from pytest_sdd.report.brief import Brief, Part
from pytest_sdd.report.text import count


def brief_of(version: Version, amendments: Sequence[Path]) -> Brief:
    contract = version.terms.contract
    specification, task = contract.specification, contract.task
    sealed = sum(check.sealed for check in contract.acceptance)
    limits = msgspec.to_builtins(task.budget)
    command = ["sdd", "verify", version.terms.name, "--public", *(f"--amendment={file}" for file in amendments)]
    contents = (
        ("Specification", "specification.id", [f"{specification.id}, owned by {specification.owner}"]),
        ("Start from", "specification.snapshot", [f"git:{version.snapshot}"]),
        ("Project root", "task.allowed_writes", [version.terms.root] * bool(version.terms.root)),
        ("Deliver", "task.deliverables", task.deliverables),
        ("Keep true", "specification.invariant", specification.invariant),
        ("Yours to choose", "specification.intentionally_open", specification.intentionally_open),
        ("Write only to these paths of the project", "task.allowed_writes", task.allowed_writes),
        ("Never", "task.forbidden_actions", task.forbidden_actions),
        ("Budget", "task.budget", [f"{name}: {limit:.15g}" for name, limit in limits.items()]),
        ("Public checks", "acceptance", [_describe(check) for check in contract.acceptance if not check.sealed]),
        ("Sealed checks", "acceptance", [f"{count(sealed, 'more check')}, not shown here"] * bool(sealed)),
        ("Get feedback with", "acceptance", [shlex.join(command)]),
        ("Only this role may widen or release the task", "task.commit_authority", [task.commit_authority]),
    )
    parts = [
        Part(title=title, items=tuple(items), source=_source(version, field), version=task.contract_version)
        for title, field, items in contents
        if items
    ]
    for amendment in (step.document.value for step in version.amended.steps):
        if effects := tuple(f"{each.effect_id}: {each.kind} {each.detail}".strip() for each in amendment.effects):
            title = "Account for these earlier effects"
            parts.append(Part(title=title, items=effects, source=amendment.amendment, version=amendment.to))
    return Brief(
        task_id=task.task_id,
        contract_version=task.contract_version,
        contract_digest=digest_document(contract),
        draft=version.terms.draft,
        parts=tuple(parts),
    )


def _describe(check: Check) -> str:
    extras = [f"must pass {', '.join(check.must_pass)}"] * bool(check.must_pass)
    extras += [f"review of {', '.join(named)}" for named in filter(None, [check.arguments.get("deliverables")])]
    extras += ["not required"] * (not check.required)
    return "; ".join([f"{check.id}: {check.command or check.expect}", *extras])


def _source(version: Version, field: str) -> str:
    def touches(names: list[str]) -> bool:
        return any(field in (name, name.partition(".")[0]) for name in names)

    amendments = (step.document.value for step in version.amended.steps)
    amending = [
        each.amendment
        for each in amendments
        if touches([*each.change.fields, *["task.allowed_writes"] * bool(each.change.allowed_writes_add)])
    ]
    return ", amended by ".join([f"{field} in {version.source}", *amending])
