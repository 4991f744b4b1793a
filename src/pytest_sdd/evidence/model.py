"""The shape of `evidence.json`. Readers ignore keys that they do not know, so later releases may add some."""

from typing import Any, Literal

from msgspec import Struct

from pytest_sdd.results import CheckResult, Verdict

SHARD_DOUBT = "This is one shard. `sdd merge` joins them all into a verdict."


class Part(Struct, frozen=True):
    """A mapping within the evidence."""


class TaskRef(Part, frozen=True, kw_only=True):
    task_id: str
    contract_version: str
    contract_digest: str
    """A version is its label together with this."""


class UsageRecord(Part, frozen=True, kw_only=True, omit_defaults=True):
    """The totals of the harness's usage record."""

    not_measured: tuple[str, ...]
    wall_seconds: float | None = None
    actions: int | None = None
    retries: int | None = None
    model_usd: float | None = None


class AttemptRecord(Part, frozen=True, kw_only=True):
    attempt_id: str
    runtime: str
    runtime_version: str
    harness_profile: str
    """`gate`, or `public` for fast feedback."""
    started_at: str
    seconds: float
    shard: str | None = None
    usage: UsageRecord = UsageRecord(not_measured=("wall_seconds", "max_actions", "model_usd", "forbidden_actions"))


class Input(Part, frozen=True):
    uri: str
    """Starts with its kind: `contract:`, `git:`, `verifiers:`, `setup:` or `file:`."""
    hash: str


class CandidateRecord(Part, frozen=True, kw_only=True):
    uri: str
    hash: str
    label: str
    tree: str
    commit: str | None
    snapshot: str
    empty: bool
    changed_paths: tuple[str, ...]


class Trust(Part, frozen=True, kw_only=True):
    """Where the contract came from."""

    ref: str | None
    commit: str
    contract_path: str | None
    """From the top of the repository; None for a contract outside it."""
    root: str
    draft: bool


class AmendmentRecord(Part, frozen=True, kw_only=True):
    amendment: str
    digest: str
    from_version: str
    from_digest: str
    signed_by: tuple[str, ...]


class Lineage(Part, frozen=True, kw_only=True):
    trusted: Trust
    parents: tuple[str, ...] = ()
    """The packages that this one was merged from."""
    amendments: tuple[AmendmentRecord, ...] = ()
    """The steps from the trusted ref's version of the contract to the one in force."""


class PolicyDecisions(Part, frozen=True):
    artifact_ref: str


class Approval(Part, frozen=True, kw_only=True):
    """A maintainer's acceptance of changes to tests or trusted files."""

    digest: str
    approved_by: str
    accepted: tuple[str, ...]
    replaced_inputs: tuple[Input, ...] = ()
    """The trusted versions of those inputs that the approval replaced."""


class Verification(Part, frozen=True, kw_only=True):
    verifier_version: str
    environment_ref: str
    environment: dict[str, str]
    status: Verdict
    checks: tuple[CheckResult, ...]
    doubts: tuple[str, ...]
    """Reasons, outside any one check, why the verdict cannot be PASS."""
    notes: tuple[str, ...]


class Evidence(Part, frozen=True, kw_only=True):
    schema_version: Literal["evidence-package/v1"] = "evidence-package/v1"
    package_id: str
    task: TaskRef
    attempt: AttemptRecord
    inputs: tuple[Input, ...]
    candidate: CandidateRecord
    effects: tuple[dict[str, Any], ...] = ()
    policy_decisions: PolicyDecisions
    approvals: tuple[Approval, ...] = ()
    final_commit: str | None = None
    lineage: Lineage
    verification: Verification
