"""The documents that people and tools add to an attempt's evidence."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from pytest_sdd.authority.signed import Closed, Moment, Signature, Signed
from pytest_sdd.contract.model import Text
from pytest_sdd.evidence.model import Evidence
from pytest_sdd.results import Status


class Waiver(Closed, frozen=True, kw_only=True):
    """Leave to release one candidate with one failed check, for a time. The check stays failed."""

    schema_version: Literal["waiver/v1"]
    task_id: Text
    contract_version: Text
    contract_digest: Text
    candidate_tree: Text
    check: Text
    failure: str
    risk_owner: Text
    remedy: Text
    scope: Text
    """Who or what the known failure affects."""
    expires_at: Moment
    author: Text
    created_at: Moment
    signatures: tuple[Signature, ...] = ()


class Approval(Closed, frozen=True, kw_only=True):
    """The commit authority's consent to release the candidate of one evidence package."""

    schema_version: Literal["release-approval/v1"]
    task_id: Text
    contract_version: Text
    package_id: Text
    evidence_digest: Text
    candidate_tree: Text
    target_commit: Text
    verdict: Text
    failed_checks: tuple[str, ...]
    accepted_test_changes: tuple[str, ...]
    amendments: tuple[str, ...]
    author: Text
    """Who wrote the change."""
    created_at: Moment
    signatures: tuple[Signature, ...] = ()


class State(StrEnum):
    NOT_ACCEPTED = "NOT_ACCEPTED"
    ACCEPTED = "ACCEPTED"
    NOT_COMMITTED = "NOT_COMMITTED"
    VERIFYING_POSTCONDITIONS = "VERIFYING_POSTCONDITIONS"
    COMMITTED_BUT_UNVERIFIED = "COMMITTED_BUT_UNVERIFIED"
    COMPLETED = "COMPLETED"


class Transition(Closed, frozen=True):
    state: State
    at: Moment


class PostCheck(Closed, frozen=True):
    id: str
    status: Status
    reason: str


class Confirmation(Closed, frozen=True, kw_only=True):
    """What became of a candidate. It stands beside the evidence, which is signed and so never changes."""

    schema_version: Literal["confirmation/v1"]
    task_id: Text
    package_id: Text
    state: State
    history: tuple[Transition, ...]
    target: str
    final_commit: str | None = None
    checks: tuple[PostCheck, ...] = ()
    reasons: tuple[str, ...] = ()


class Gap(Closed, frozen=True, kw_only=True):
    """An invariant that a completed task should have kept, and that its checks missed."""

    schema_version: Literal["gap/v1"]
    task_id: Text
    package_id: Text
    invariant: Text
    description: Text
    found_at: Moment


def draft_approval(document: Signed[Evidence], author: str, now: datetime) -> Approval:
    evidence = document.value
    return Approval(
        schema_version="release-approval/v1",
        task_id=evidence.task.task_id,
        contract_version=evidence.task.contract_version,
        package_id=evidence.package_id,
        evidence_digest=document.digest,
        candidate_tree=evidence.candidate.tree,
        target_commit=evidence.lineage.trusted.commit,
        verdict=evidence.verification.status.value,
        failed_checks=tuple(check.id for check in evidence.verification.checks if check.status is Status.FAIL),
        accepted_test_changes=tuple(line for each in evidence.approvals for line in each.accepted or [each.digest]),
        amendments=tuple(each.amendment for each in evidence.lineage.amendments),
        author=author,
        created_at=now,
    )
