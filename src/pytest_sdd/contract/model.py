"""The contract as typed, frozen data."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field
from msgspec.structs import replace

SCOPE_VERIFIER = "changed-path-policy"
GUARD_VERIFIER = "frozen-suite-manifest"
TABLE_HASH_VERIFIER = "table-hash-compare"
SEALED_TESTS_VERIFIER = "sealed-tests"
USAGE_VERIFIER = "usage-record"
REVIEW_VERIFIER = "signed-review"

GUARD_OBSERVATION = "required_checks_unchanged_and_executed_without_suppression"

Text = Annotated[str, Meta(min_length=1)]
Seconds = Annotated[float, Meta(gt=0, le=30 * 24 * 3600)]
Authorities = dict[str, dict[str, Text]]
"""SSH public keys, by role and then by name."""

PUBLIC_KEY = r"(ssh|ecdsa|sk)-(?!\S*-cert-)[a-z0-9@.-]+ AAAA[A-Za-z0-9+/]{60,}={0,2}"


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A mapping of the contract. It is closed, so that a misspelt key is an error."""


class Specification(Section, frozen=True, kw_only=True):
    id: Text
    owner: Text
    snapshot: Text
    invariant: tuple[Text, ...] = ()
    intentionally_open: tuple[Text, ...] = ()

    @property
    def revision(self) -> str:
        return self.snapshot.removeprefix("git:").strip()


class Budget(Section, frozen=True, kw_only=True, omit_defaults=True):
    wall_seconds: Seconds | None = None
    wall_minutes: Seconds | None = None
    model_usd: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    max_actions: Annotated[int, Meta(ge=0, le=10**12)] | None = None

    @property
    def seconds(self) -> float | None:
        return self.wall_minutes * 60 if self.wall_minutes else self.wall_seconds


class Task(Section, frozen=True, kw_only=True):
    task_id: Text
    contract_version: Text
    deliverables: tuple[Text, ...] = ("sealed_patch_against_input_revision", "evidence_package")
    allowed_writes: tuple[Text, ...]
    forbidden_actions: tuple[Text, ...] = ()
    budget: Budget = Budget()
    commit_authority: Text


class Check(Section, frozen=True, kw_only=True, omit_defaults=True):
    """One line of `acceptance`: a command, or a verifier with what is expected of it."""

    id: Text
    command: Text | None = None
    verifier: Text | None = None
    expect: Text | None = None
    required: bool = True
    arguments: dict[str, Any] = field(name="with", default_factory=dict)
    timeout: Seconds | None = None
    covers: tuple[Text, ...] = ()
    must_pass: tuple[Text, ...] = ()
    waivable: bool = False
    database: bool = True

    @property
    def fixture_name(self) -> str:
        return (self.verifier or "").replace("-", "_")

    def uses(self, verifier: str) -> bool:
        return self.fixture_name == verifier.replace("-", "_")

    @property
    def guards_scope(self) -> bool:
        """Whether it holds the change to `allowed_writes`. The same verifier may serve other rules about paths."""
        return self.uses(SCOPE_VERIFIER) and "allowed_writes" in (self.expect or "")

    @property
    def evidence_for(self) -> tuple[str, ...]:
        """The invariants and forbidden actions that it bears on."""
        return (*self.covers, "delete_or_weaken_tests") if self.uses(GUARD_VERIFIER) else self.covers

    @property
    def sealed(self) -> bool:
        """Whether the check's output is kept from the candidate's author."""
        explained = (SCOPE_VERIFIER, GUARD_VERIFIER, TABLE_HASH_VERIFIER, USAGE_VERIFIER, REVIEW_VERIFIER)
        return self.verifier is not None and not any(map(self.uses, explained))


class Suite(Section, frozen=True, kw_only=True, omit_defaults=True):
    verifiers: Text | None = None
    frozen: tuple[Text, ...] = ()
    prepare: Text | None = None


class ProtectedTable(Section, frozen=True, kw_only=True):
    exclude: tuple[Text, ...] = ()


class DatabaseSettings(Section, frozen=True, kw_only=True, omit_defaults=True):
    setup: tuple[Text, ...] | Text = ()
    """SQL files, or one command."""
    migrate: Text | None = None
    exercise: Text | None = None
    protected: dict[str, ProtectedTable] = {}

    @property
    def setup_files(self) -> tuple[str, ...]:
        if isinstance(self.setup, tuple):
            return self.setup
        return (self.setup,) if self.setup.endswith(".sql") and " " not in self.setup else ()

    @property
    def setup_command(self) -> str | None:
        return self.setup if isinstance(self.setup, str) and not self.setup_files else None


class SandboxSettings(Section, frozen=True, kw_only=True, omit_defaults=True):
    env: tuple[Text, ...] = ()
    network: bool = False


class Contract(Section, frozen=True, kw_only=True, omit_defaults=True):
    """What may change, and what counts as done."""

    specification: Specification
    task: Task
    acceptance: tuple[Check, ...]
    suite: Suite = Suite()
    database: DatabaseSettings | None = None
    sandbox: SandboxSettings = SandboxSettings()
    authorities: Authorities = {}
    post_commit_checks: tuple[Check, ...] = ()

    @property
    def commits(self) -> bool:
        """Whether the task ends with a confirmed merge. Otherwise it only delivers a patch, and ends at acceptance."""
        return bool(self.post_commit_checks) or any(name.startswith("merge") for name in self.task.deliverables)

    @property
    def commands(self) -> tuple[Check, ...]:
        return tuple(check for check in self.acceptance if check.command)

    def implied(self, check: Check) -> Check:
        """Give a check that the file does not list an id that is still free."""
        while any(other.id == check.id for other in self.acceptance):
            check = replace(check, id=f"implied_{check.id}")
        return check


SCOPE_CHECK = Check(id="scope_guard", verifier=SCOPE_VERIFIER, expect="changed_paths subset_of allowed_writes")
GUARD_CHECK = Check(id="immutable_suite_guard", verifier=GUARD_VERIFIER, expect=GUARD_OBSERVATION)
USAGE_CHECK = Check(
    id="usage_guard",
    verifier=USAGE_VERIFIER,
    expect="within_budget and nothing_forbidden and effects_accounted_for",
    database=False,
)


def with_guard(contract: Contract) -> Contract:
    if any(check.uses(GUARD_VERIFIER) for check in contract.acceptance):
        return contract
    return replace(contract, acceptance=(*contract.acceptance, contract.implied(GUARD_CHECK)))
