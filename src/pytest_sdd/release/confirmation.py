"""From accepted evidence to a task's end: is the candidate on the target, and does it hold there?"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from pytest_sdd.authority.json_files import read_typed
from pytest_sdd.candidate.sealing import seal_patch
from pytest_sdd.contract.model import Contract
from pytest_sdd.contract.patterns import from_top
from pytest_sdd.errors import NotRun, UsageError
from pytest_sdd.evidence.package import PATCH, POST_COMMIT
from pytest_sdd.release.decision import faults_of_acceptance
from pytest_sdd.release.dossier import Dossier
from pytest_sdd.release.landing import Landing, Search
from pytest_sdd.release.post_commit import run_post_commit_checks
from pytest_sdd.release.records import Confirmation, PostCheck, State, Transition
from pytest_sdd.release.target import Clone, Target
from pytest_sdd.results import Verdict
from pytest_sdd.scratch import Scratch

CONFIRMATION = "confirmation.json"


def confirm(
    dossier: Dossier, contract: Contract, clone: Clone, target: Target, scratch: Scratch, flags: Sequence[str]
) -> Iterator[Confirmation]:
    """Give the record at each state that it passes through. The last is the answer."""
    evidence, now = dossier.evidence.value, datetime.now(UTC)
    record = Confirmation(
        schema_version="confirmation/v1",
        task_id=evidence.task.task_id,
        package_id=evidence.package_id,
        state=State.NOT_ACCEPTED,
        history=_history(dossier),
        target=target.label,
    )
    signed = bool(contract.authorities or (target.contract and target.contract.authorities))
    faults = tuple(refusal.reason for refusal in faults_of_acceptance(dossier, target, now, signed=signed))
    if not contract.commits:
        yield _moved(record, State.NOT_ACCEPTED if faults else State.ACCEPTED, now, reasons=faults)
        return
    landing = _find_landing(dossier, clone, target, scratch)
    if landing is None:
        cause = f"{target.label}, at {target.commit[:12]}, does not hold the candidate as it was judged. Merge it."
        yield _moved(record, State.NOT_COMMITTED, now, reasons=(cause, *faults))
        return
    yield (record := _moved(record, State.VERIFYING_POSTCONDITIONS, now, final_commit=landing.commit))
    if not landing.exact:
        faults += (f"{landing.commit[:12]} holds the candidate, but with changes that were not judged.",)
    # With no signature, only the repository can vouch for the commands that the package would have us run.
    trust = evidence.lineage.trusted
    if not signed and all(
        clone.contract_at(at, trust.contract_path) != contract for at in (trust.commit, landing.commit)
    ):
        faults += (f"The evidence's contract is not the one in {target.label}.",)
    checks: tuple[PostCheck, ...] = ()
    if contract.post_commit_checks and not faults:
        checks, faults = _run_checks(dossier, contract, clone, landing.commit, scratch, flags)
    state = State.COMMITTED_BUT_UNVERIFIED if faults else State.COMPLETED
    yield _moved(record, state, datetime.now(UTC), checks=checks, reasons=faults)


def _history(dossier: Dossier) -> tuple[Transition, ...]:
    """Asking again adds to the record, so that it keeps when the task was first completed."""
    file = dossier.folder / CONFIRMATION
    earlier = read_typed(file, Confirmation) if file.exists() else None
    return earlier.history if earlier and earlier.package_id == dossier.evidence.value.package_id else ()


def _moved(record: Confirmation, state: State, at: datetime, **changes: Any) -> Confirmation:
    return replace(record, state=state, history=(*record.history, Transition(state, at)), **changes)


def _find_landing(dossier: Dossier, clone: Clone, target: Target, scratch: Scratch) -> Landing | None:
    evidence = dossier.evidence.value
    candidate, since = evidence.candidate, evidence.lineage.trusted.commit
    if not clone.holds(target.commit, candidate.snapshot):
        raise NotRun(
            f"The snapshot {candidate.snapshot[:12]} is not in the history of {target.label} in this clone.",
            "Check --target. In a shallow clone, run `git fetch --unshallow`.",
        )
    tree = seal_patch(clone.repository, scratch.folder("index"), candidate.snapshot, dossier.folder / PATCH)
    if tree != candidate.tree:
        raise UsageError(f"{PATCH} does not give the tree that was judged.", "Run the gate again.")
    own = {from_top(evidence.lineage.trusted.root, path) for path in candidate.changed_paths}
    search = Search(clone.repository, scratch.folder("merge"), candidate.snapshot, tree, own)
    return search.find(
        since if clone.holds(target.commit, since) else candidate.snapshot, target.commit, candidate.commit
    )


def _run_checks(
    dossier: Dossier, contract: Contract, clone: Clone, commit: str, scratch: Scratch, flags: Sequence[str]
) -> tuple[tuple[PostCheck, ...], tuple[str, ...]]:
    folder = dossier.folder / POST_COMMIT
    try:
        verification = run_post_commit_checks(
            contract,
            commit,
            root=clone.repository.top / dossier.evidence.value.lineage.trusted.root,
            objects=clone.objects,
            scratch=scratch.folder("contract"),
            folder=folder,
            flags=flags,
        ).verification
    except NotRun as error:
        return (), (str(error),)
    listed = {check.id for check in contract.post_commit_checks}
    shown = (each for each in verification.checks if each.id in listed or each.status != "PASS")
    checks = tuple(PostCheck(each.id, each.status, each.reason) for each in shown)
    if verification.status is Verdict.PASS:
        return checks, ()
    return checks, (f"The post-commit checks are {verification.status}. See {folder}.", *verification.doubts)
