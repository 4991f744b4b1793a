"""Turning a finished attempt into its evidence package."""

import time
from collections.abc import Sequence

from pytest_sdd import __version__
from pytest_sdd.candidate.sealing import make_patch
from pytest_sdd.digest import digest_bytes, digest_document
from pytest_sdd.evidence import model, package
from pytest_sdd.evidence.encoding import encode
from pytest_sdd.judge.attempt import Attempt
from pytest_sdd.judge.case import Case
from pytest_sdd.judge.remarks import doubts_about, notes_about
from pytest_sdd.judge.terms import Terms
from pytest_sdd.judge.verifier_files import VerifierFolder, read_verifiers
from pytest_sdd.report.findings import headline
from pytest_sdd.results import decide


def record(attempt: Attempt, doubts: Sequence[str]) -> model.Evidence:
    """Write the package. `doubts` are those that only the caller knows."""
    case, options = attempt.case, attempt.case.options
    results = attempt.ledger.results
    patch = make_patch(case.repository, case.change.snapshot, case.change.tree)
    files = {
        package.CONTRACT: encode(case.terms.contract),
        package.MANIFEST: encode({} if attempt.public else attempt.guard.manifest()),
        package.POLICY: encode(_policy_decisions(case)),
        **(case.papers.files() if options.papers else {}),
        **{name: text.encode(errors="replace") for name, text in attempt.ledger.logs.items()},
    }
    trusted_inputs = _trusted_inputs(case.terms, attempt.verifiers)
    environment = attempt.stage.describe()
    evidence = model.Evidence(
        package_id=f"evidence-{attempt.id}",
        task=model.TaskRef(
            task_id=case.contract.task.task_id,
            contract_version=case.contract.task.contract_version,
            contract_digest=trusted_inputs[0].hash,
        ),
        attempt=model.AttemptRecord(
            attempt_id=attempt.id,
            runtime="pytest-sdd",
            runtime_version=__version__,
            harness_profile="public" if options.public else "gate",
            started_at=attempt.started_at.isoformat(timespec="milliseconds"),
            seconds=round(time.monotonic() - attempt.ledger.began, 3),
            shard=options.shard,
        ),
        inputs=(
            *trusted_inputs,
            model.Input(f"git:{case.change.snapshot}", f"sha256:{case.snapshot.key}"),
            *package.bind(files),
        ),
        candidate=model.CandidateRecord(
            uri=f"file:{package.PATCH}",
            hash=digest_bytes(patch),
            label=case.change.label,
            tree=case.change.tree,
            commit=case.change.commit,
            snapshot=case.change.snapshot,
            empty=case.empty,
            changed_paths=case.changed_paths,
        ),
        policy_decisions=model.PolicyDecisions(f"file:{package.POLICY}"),
        approvals=_approvals(attempt, trusted_inputs),
        lineage=model.Lineage(
            trusted=model.Trust(
                ref=case.trusted.ref,
                commit=case.trusted.commit,
                contract_path=case.terms.path,
                root=case.root,
                draft=case.terms.draft,
            )
        ),
        verification=model.Verification(
            verifier_version=digest_document([__version__, *(folder.digest for folder in attempt.verifiers)]),
            environment_ref=" ".join(f"{name}={value}" for name, value in environment.items()),
            environment=environment,
            status=decide(results, doubts := (*doubts_about(case), *doubts, *_doubts_of_a_part(case))),
            checks=results,
            doubts=doubts,
            notes=(*notes_about(case), *(attempt.public.notes if attempt.public else ())),
        ),
    )
    if options.papers:
        evidence = case.papers.recorded_in(evidence)
    attempt.open_folder()
    package.write_package(attempt.folder, evidence, files | {package.PATCH: patch})
    return evidence


def _doubts_of_a_part(case: Case) -> list[str]:
    if case.options.public:
        return ["A public run gives feedback, not the verdict PASS."]
    return [model.SHARD_DOUBT] if case.options.shard else []


def _trusted_inputs(terms: Terms, verifiers: Sequence[VerifierFolder]) -> tuple[model.Input, ...]:
    setup = (path for path in terms.setup_files if path in terms.tree)
    return (
        model.Input(f"contract:{terms.path or terms.name}", digest_document(terms.contract)),
        *(model.Input(f"verifiers:{folder.name}", folder.digest) for folder in verifiers),
        *(model.Input(f"setup:{path}", digest_bytes(terms.tree.read(path))) for path in setup),
    )


def _approvals(attempt: Attempt, used: Sequence[model.Input]) -> tuple[model.Approval, ...]:
    case, report = attempt.case, attempt.suite_report
    digest, name = case.options.approved, case.options.approved_by
    if not (digest and name and (report.approved if report else case.approved)):
        return ()
    accepted = report.accepted if report and report.accepted else (*case.trusted_findings, *case.comparison.findings)
    before = _trusted_inputs(case.trusted_terms, read_verifiers(case.trusted_terms, None))
    replaced = tuple(item for item in before if item not in used)
    approval = model.Approval(
        digest=digest, approved_by=name, accepted=tuple(map(headline, accepted)), replaced_inputs=replaced
    )
    return (approval,)


def _policy_decisions(case: Case) -> dict[str, object]:
    refused = set(case.paths_out_of_scope)
    return {
        "allowed_writes": case.contract.task.allowed_writes,
        "decisions": [{"path": path, "allowed": path not in refused} for path in case.changed_paths],
    }
