"""The release gate's decision, with no I/O. It gives every reason against a release, not only the first."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from pytest_sdd.authority.amendment import amend, version_name, version_of
from pytest_sdd.authority.review import reviewing_role
from pytest_sdd.authority.trust import Keyring, Refusal
from pytest_sdd.contract.model import Contract
from pytest_sdd.digest import digest_document
from pytest_sdd.evidence.model import Evidence
from pytest_sdd.release.dossier import Dossier
from pytest_sdd.release.records import draft_approval
from pytest_sdd.release.target import Sighting, Target
from pytest_sdd.release.waivers import bar_to_waiving, faults_of
from pytest_sdd.results import Status, decide

_AGAIN = "Run the gate again."


class Decision(Struct, frozen=True, kw_only=True):
    release: bool
    task_id: str
    contract_version: str
    verdict: str
    """The gate's, which no waiver changes."""
    candidate_tree: str
    target: str
    target_commit: str
    refusals: tuple[Refusal, ...]
    notes: tuple[str, ...]


def decide_release(dossier: Dossier, target: Target, sightings: Sequence[Sighting], now: datetime) -> Decision:
    evidence, keyring = dossier.evidence.value, keyring_for(dossier, target)
    refusals = [*faults_of_acceptance(dossier, target, now), *_what_moved(evidence, target, sightings)]
    if target.contract:
        amended = amend(target.contract, dossier.amendments, keyring)
        refusals += amended.refusals
        refusals += _faults_of_version(evidence, amended.contract, target)
        refusals += _faults_of_approval(dossier, amended.contract, keyring)
    return Decision(
        release=not refusals,
        task_id=evidence.task.task_id,
        contract_version=evidence.task.contract_version,
        verdict=evidence.verification.status.value,
        candidate_tree=evidence.candidate.tree,
        target=target.label,
        target_commit=target.commit,
        refusals=tuple(dict.fromkeys(refusals)),
        notes=() if refusals else tuple(_notes(evidence, target)),
    )


def keyring_for(dossier: Dossier, target: Target) -> Keyring:
    return Keyring(*(contract.authorities if contract else {} for contract in (target.contract, dossier.contract)))


def faults_of_acceptance(dossier: Dossier, target: Target, now: datetime, *, signed: bool = True) -> Iterator[Refusal]:
    """Say why the evidence does not show a finished task, wherever the branches have gone since."""
    evidence, keyring = dossier.evidence.value, keyring_for(dossier, target)
    trust = evidence.lineage.trusted
    for name in dossier.damaged:
        yield Refusal("not_whole", f"The evidence is not whole: {name} is missing or changed. {_AGAIN}")
    if trust.draft or trust.contract_path is None or not target.was_trusted:
        cause = f"The contract was not read from the target branch {target.label}."
        yield Refusal("foreign_contract", f"{cause} Merge it there, and judge with that branch as the trusted ref.")
    elif target.contract is None:
        yield Refusal("no_contract", f"{target.label} no longer holds {trust.contract_path}, so it trusts no key.")
    if target.contract and signed:
        yield from keyring.tally(dossier.evidence, None).refusals
    yield from _doubts(evidence)
    if dossier.contract:
        yield from _faults_of_checks(dossier, dossier.contract, keyring, now)


def _doubts(evidence: Evidence) -> Iterator[Refusal]:
    verification = evidence.verification
    if evidence.attempt.harness_profile != "gate":
        yield Refusal("public_run", "This is the evidence of a public run, which is only feedback. Run the gate.")
    elif evidence.attempt.shard:
        yield Refusal("shard", f"This is shard {evidence.attempt.shard} alone. Join all with `sdd merge`.")
    else:
        yield from (Refusal("doubt", f"No waiver covers this doubt: {doubt}") for doubt in verification.doubts)
    if decide(verification.checks, verification.doubts) is not verification.status:
        yield Refusal("inconsistent", f"The verdict {verification.status} does not follow from the checks. {_AGAIN}")


def _faults_of_checks(dossier: Dossier, contract: Contract, keyring: Keyring, now: datetime) -> Iterator[Refusal]:
    evidence = dossier.evidence.value
    required = [result for result in evidence.verification.checks if result.required]
    for check in contract.acceptance:
        if check.required and all(result.id != check.id for result in required):
            yield Refusal("not_run", f"The evidence has no result for `{check.id}`. {_AGAIN}")
        elif check.required and (reviews := [each for each in dossier.reviews if each.value.check == check.id]):
            role = reviewing_role(contract, check)
            yield from _unless_one_holds([keyring.tally(each, role, each.value.author).refusals for each in reviews])
    for result in (result for result in required if result.status is not Status.PASS):
        waivers = [each for each in dossier.waivers if each.value.check == result.id]
        if bar := bar_to_waiving(result, contract):
            yield bar
        elif not waivers:
            yield Refusal(
                "no_waiver", f"`{result.id}` failed and has no waiver. Fix it, or draft one with `sdd waive`."
            )
        else:
            role = contract.task.commit_authority
            yield from _unless_one_holds([tuple(faults_of(each, evidence, keyring, role, now)) for each in waivers])


def _what_moved(evidence: Evidence, target: Target, sightings: Sequence[Sighting]) -> Iterator[Refusal]:
    judged = evidence.lineage.trusted.commit
    if target.was_trusted and target.commit != judged:
        cause = f"The target {target.label} has moved from {judged[:12]} to {target.commit[:12]}."
        yield Refusal("target_moved", f"{cause} Fetch it. {_AGAIN}")
    for sighting in sightings:
        if sighting.tree is None:
            cause = f"The candidate, {sighting.name}, cannot be found here."
            yield Refusal("no_candidate", f"{cause} Name the branch, commit or patch to release with --candidate.")
        elif sighting.tree != evidence.candidate.tree:
            cause = f"The candidate, {sighting.name}, is not what was judged."
            yield Refusal("candidate_moved", f"{cause} Judge it, or name what is to be released with --candidate.")


def _faults_of_version(evidence: Evidence, current: Contract, target: Target) -> Iterator[Refusal]:
    # Where an approved edit replaced the contract, the target still holds the one before it.
    replaced = (item for approval in evidence.approvals for item in approval.replaced_inputs)
    judged = next((item.hash for item in replaced if item.uri.startswith("contract:")), evidence.task.contract_digest)
    if target.was_trusted and judged != digest_document(current):
        version = version_name(evidence.task.contract_version, evidence.task.contract_digest)
        cause = f"The evidence is of contract version {version}, but {version_of(current)} is in force."
        yield Refusal("older_version", f"{cause} {_AGAIN}")
    if not current.authorities.get(current.specification.owner):
        cause = f"The specification's owner, `{current.specification.owner}`, is not a role with a key."
        yield Refusal("unknown_owner", f"{cause} Add it under `authorities`.")


def _faults_of_approval(dossier: Dossier, current: Contract, keyring: Keyring) -> Iterator[Refusal]:
    role = current.task.commit_authority
    if not dossier.approvals:
        yield Refusal("no_approval", f"`{role}` has not approved. Draft an approval with `sdd approve`, for signing.")
    faults = []
    for document in dossier.approvals:
        given = document.value
        expected = draft_approval(dossier.evidence, given.author, given.created_at)
        refusals = keyring.tally(document, role, given.author).refusals
        if given.evidence_digest != expected.evidence_digest:
            cause = f"{document.name} approves other evidence: {given.package_id} of {given.task_id}, as it was then."
            refusals += (Refusal("other_evidence", f"{cause} Draft it again with `sdd approve`."),)
        elif replace(given, signatures=()) != expected:
            cause = f"{document.name} does not show the test changes, failures or amendments as the evidence has them."
            refusals += (Refusal("understated", f"{cause} Draft it again with `sdd approve`."),)
        faults.append(refusals)
    yield from _unless_one_holds(faults)


def _unless_one_holds(faults: Sequence[Sequence[Refusal]]) -> list[Refusal]:
    """One sound document is enough, whatever lies beside it."""
    return [refusal for each in faults for refusal in each] if all(faults) else []


def _notes(evidence: Evidence, target: Target) -> Iterator[str]:
    for check in evidence.verification.checks:
        if check.required and check.status is Status.FAIL:
            yield f"`{check.id}` is FAIL, and waived."
    for approval in evidence.approvals:
        yield from (f"Test change accepted by {approval.approved_by}: {line}" for line in approval.accepted)
    if evidence.candidate.snapshot != target.commit:
        yield f"The candidate was judged on {evidence.candidate.snapshot[:12]}, not on the tip of {target.label}."
