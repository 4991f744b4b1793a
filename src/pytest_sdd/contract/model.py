"""The contract as typed, frozen data."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

SCOPE_VERIFIER = "changed-path-policy"
GUARD_VERIFIER = "frozen-suite-manifest"
TABLE_HASH_VERIFIER = "table-hash-compare"
SEALED_TESTS_VERIFIER = "sealed-tests"

GUARD_OBSERVATION = "required_checks_unchanged_and_executed_without_suppression"

Text = Annotated[str, Meta(min_length=1)]
Seconds = Annotated[float, Meta(gt=0, le=30 * 24 * 3600)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A mapping of the contract. It is closed, so that a misspelt key is an error."""


class Specification(Section, frozen=True, kw_only=True):
    id: Text
    owner: Text
    snapshot: Text
    invariant: tuple[Text, ...] = ()
    intentionally_open: tuple[Text, ...] = ()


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
    def sealed(self) -> bool:
        """Whether the check's output is kept from the candidate's author."""
        explained = (SCOPE_VERIFIER, GUARD_VERIFIER, TABLE_HASH_VERIFIER)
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

    @property
    def commands(self) -> tuple[Check, ...]:
        return tuple(check for check in self.acceptance if check.command)
