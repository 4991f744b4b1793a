"""What must be said of a case apart from its checks. A doubt rules out PASS; a note does not."""

from collections.abc import Iterator

from pytest_sdd.contract.model import REVIEW_VERIFIER, SandboxSettings
from pytest_sdd.judge.case import Case
lazy from pytest_sdd.judge.amend_line import advice_on_scope, approval_advice

_TRY_IT = "commit it and pass --sdd-trusted=HEAD"


def doubts_about(case: Case) -> Iterator[str]:
    if case.obstacle:
        yield case.obstacle
    if case.terms.draft:
        yield (
            f"{case.terms.name} is a draft: it is not in the trusted ref {case.trusted.label}. "
            f"Merge it there. To try it first, {_TRY_IT}."
        )
    if case.empty and case.pipeline.pull_request:
        yield "The candidate is empty, though this is a pull request. Check that its commit is the one being judged."


def notes_about(case: Case) -> Iterator[str]:
    if case.empty:
        yield "The candidate is empty: it does not differ from the snapshot."
    if case.terms.edited_locally and case.terms is case.trusted_terms:
        yield f"{case.terms.name} differs from the one in {case.trusted.label}, which is used. To try yours, {_TRY_IT}."
    if case.terms.draft and case.terms.contract.sandbox != SandboxSettings():
        yield "A draft's `sandbox` section is not applied."
    if case.trusted_findings and not case.approved and case.trusted_terms.contract.authorities:
        yield approval_advice(case)
    if any(check.uses(REVIEW_VERIFIER) for check in case.contract.acceptance):
        yield "A review shows that the deliverables were read. Their conclusions are unverified."


def scope_advice(case: Case) -> list[str]:
    """Only a team that has named its authorities can amend, so no other hears of it."""
    if not (case.paths_out_of_scope and case.trusted_terms.contract.authorities):
        return []
    return advice_on_scope(case)
