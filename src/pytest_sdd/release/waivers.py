"""Which failures may be waived, and whether a waiver is live."""

from collections.abc import Iterator
from datetime import datetime

from pytest_sdd.authority.signed import Signed
from pytest_sdd.authority.trust import Keyring, Refusal
from pytest_sdd.contract.model import Contract
from pytest_sdd.evidence.model import Evidence
from pytest_sdd.release.records import Waiver
from pytest_sdd.results import CheckResult, Status


def bar_to_waiving(result: CheckResult, contract: Contract) -> Refusal | None:
    if result.status is Status.NOT_RUN:
        return Refusal("not_run", f"`{result.id}` did not run, which no waiver covers: {result.reason}")
    if result.status is Status.PASS:
        return Refusal("passed", f"`{result.id}` passed, so there is nothing to waive.")
    if not any(check.id == result.id and check.waivable for check in contract.acceptance):
        return Refusal("hard_check", f"`{result.id}` failed, and the contract does not mark it `waivable`. Fix it.")
    return None


def faults_of(
    document: Signed[Waiver], evidence: Evidence, keyring: Keyring, role: str, now: datetime
) -> Iterator[Refusal]:
    name, waiver, task = document.name, document.value, evidence.task
    yield from keyring.tally(document, role, waiver.author).refusals
    if waiver.task_id != task.task_id:
        yield Refusal("another_task", f"{name} is for another task, {waiver.task_id}. Draft one with `sdd waive`.")
    elif (waiver.contract_digest, waiver.candidate_tree) != (task.contract_digest, evidence.candidate.tree):
        yield Refusal("stale", f"{name} is for another candidate or contract version. Draft one with `sdd waive`.")
    if waiver.expires_at <= now:
        when = waiver.expires_at.isoformat(timespec="seconds")
        yield Refusal("expired_waiver", f"{name} expired at {when}. Fix `{waiver.check}`, or ask for a new waiver.")
