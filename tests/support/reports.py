"""Evidence made by hand, with one of everything that a report shows."""

import msgspec

from pytest_sdd.contract.loader import load_contract
from pytest_sdd.evidence import model, package
from pytest_sdd.evidence.encoding import encode
from pytest_sdd.report.findings import describe_findings
from pytest_sdd.results import CheckResult, Finding, Status, decide

SECRET = "sealed-detail-7f3a"
DIGEST = "9f2c41d07ab3e856"

CONTRACT = b"""
specification: {id: SPEC-1, owner: billing, snapshot: "git:main", invariant: [never_enqueued, invoices_unchanged]}
task:
  task_id: TASK-1
  contract_version: v1
  allowed_writes: [src/reminders/**, tests/**]
  forbidden_actions: [delete_or_weaken_tests, production_message_send]
  commit_authority: owner
acceptance:
  - {id: compile, command: make typecheck}
  - {id: regression, command: pytest tests}
  - {id: sealed_slice, verifier: reminders, expect: enqueued_count == 0, covers: [never_enqueued]}
  - {id: integrity, verifier: table-hash-compare, expect: before_hash == after_hash, covers: [invoices_unchanged]}
  - {id: lint, command: ruff check, required: false}
"""

LOG = """\
=================================== FAILURES ===================================
_________________________ TestQueue.test_due[a: b] _________________________

    def test_due(self, name):
>       check(name)

tests/test_queue.py:12:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _
E       assert 1 == 2

src/reminders/queue.py:3: AssertionError
=========================== 1 failed, 6 passed in 0.31s ===========================
"""

WEAKENED = Finding(
    origin="comparison",
    cause="assertion changed",
    path="service/tests/test_money.py",
    line=41,
    subject="test_rounds_half_up",
    tests=("service/tests/test_money.py::test_rounds_half_up",),
    old="total = price(1049.5)\nassert total == 1050\nassert total.currency == 'EUR'",
    new="total = price(1049.5)\nassert total >= 0",
    next_step="Restore it, or ask a maintainer to approve the change.",
    fingerprint="f1",
)
UNREACHED = Finding(
    origin="witness",
    cause="assertion not reached",
    path="service/tests/test_queue.py",
    line=30,
    subject="test_each_is_sent",
    old="assert message.sent",
    next_step="The test passed without it. Change the source so that it runs and holds.",
)


def check(name, status="FAIL", reason="exit status 1", **fields):
    return CheckResult(id=name, status=Status(status), reason=reason, **{"required": True} | fields)


def guard(*findings):
    details = tuple(describe_findings(findings, DIGEST))
    fields = {"findings": findings, "details": details, "approval_digest": DIGEST, "started": 4.2, "seconds": 1.8}
    return check("immutable_suite_guard", reason=f"{len(findings)} findings", **fields)


EVERYTHING = (
    check("compile", "PASS", "exit status 0", seconds=1.2),
    check(
        "regression",
        reason="exit status 1; 1 failed, 6 passed",
        details=("service/tests/test_queue.py::TestQueue::test_due[a: b]: assert 1 == 2",),
        log="logs/02.log",
        seconds=3.1,
    ),
    check(
        "sealed_slice",
        reason="expected enqueued_count == 0, with enqueued_count = 2",
        observations={"enqueued_count": 2},
        sealed=True,
        details=(SECRET,),
        log="logs/03.log",
        started=0.4,
        seconds=2.5,
    ),
    check(
        "integrity",
        reason="expected before_hash == after_hash",
        details=(
            "invoices: 5 rows before, 4 after",
            "  1 row changed",
            "    id=3: status",
            "  1 row removed",
            "    id=5",
        ),
        observations={"before_rows": 5, "after_rows": 4},
        started=2.9,
        seconds=1.1,
    ),
    check("lint", "NOT_RUN", "A program is missing (ruff). Install it where the candidate runs.", required=False),
    check(
        "scope_guard",
        reason="expected changed_paths subset_of allowed_writes",
        details=("src/billing/state.py: outside allowed_writes",),
        started=4.1,
    ),
    guard(WEAKENED, UNREACHED),
)
LOGS = {"logs/02.log": LOG, "logs/03.log": SECRET}


def evidence_of(checks=EVERYTHING, doubts=(), changed=("src/billing/state.py", "tests/test_money.py"), label="fix"):
    verification = {"verifier_version": "sha256:1", "environment_ref": "", "environment": {"isolation": "namespaces"}}
    attempt = {"attempt_id": "a1", "runtime": "pytest-sdd", "runtime_version": "1.0", "harness_profile": "gate"}
    candidate = {"uri": "file:candidate.patch", "hash": "sha256:2", "tree": "b" * 40, "snapshot": "c" * 40}
    trusted = {"ref": "refs/heads/main", "commit": "c" * 40, "root": "service", "contract_path": "service/task.yaml"}
    document = {
        "package_id": "evidence-a1",
        "task": {"task_id": "TASK-1", "contract_version": "v1", "contract_digest": "sha256:" + "3" * 64},
        "attempt": attempt | {"started_at": "2030-03-01T10:00:00+00:00", "seconds": 6.2},
        "inputs": [],
        "candidate": candidate | {"label": label, "commit": None, "empty": False, "changed_paths": changed},
        "policy_decisions": {"artifact_ref": "file:policy.json"},
        "lineage": {"trusted": trusted | {"draft": False}},
        "verification": verification
        | {"status": decide(checks, doubts), "checks": checks, "doubts": doubts, "notes": []},
    }
    return msgspec.convert(document, model.Evidence)


def write_evidence(folder, evidence=None, logs=LOGS):
    folder.mkdir(exist_ok=True)
    files = {name: text.encode() for name, text in logs.items()}
    files[package.CONTRACT] = encode(load_contract(CONTRACT, "task.yaml"))
    package.write_package(folder, evidence or evidence_of(), files)
    return folder
