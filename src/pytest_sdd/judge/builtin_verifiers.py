"""The verifiers that every contract can name."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

from pytest_sdd.contract.model import GUARD_OBSERVATION, Check, Contract
from pytest_sdd.contract.patterns import Patterns
from pytest_sdd.errors import NotRun
from pytest_sdd.judge.attempt import Attempt
from pytest_sdd.judge.handle import Candidate
from pytest_sdd.judge.remarks import scope_advice
from pytest_sdd.judge.sealed_tests import run_sealed_tests

if TYPE_CHECKING:
    from pytest_sdd.database.database import Database

ATTEMPT = pytest.StashKey[Attempt]()

Explain = Callable[..., None]
Observations = dict[str, Any]


@pytest.fixture
def changed_path_policy(
    pytestconfig: pytest.Config, sdd_candidate: Candidate, sdd_contract: Contract, sdd_explain: Explain
) -> Observations:
    """Observes `changed_paths`."""
    allowed = Patterns(sdd_contract.task.allowed_writes)
    changed = sdd_candidate.changed_paths
    sdd_explain(*(f"{path}: outside allowed_writes" for path in changed if not allowed.matches(path)))
    sdd_explain(*scope_advice(pytestconfig.stash[ATTEMPT].case))
    return {"changed_paths": changed}


@pytest.fixture
def table_hash_compare(
    request: pytest.FixtureRequest, sdd_candidate: Candidate, sdd_contract: Contract, sdd_explain: Explain
) -> Observations:
    """Observes `before_hash` and `after_hash` of the protected tables, around `migrate` and `exercise`."""
    settings = sdd_contract.database
    if not (settings and settings.protected and (settings.exercise or settings.migrate)):
        raise NotRun("There is nothing to compare.", "Give the contract `database.protected` and `database.exercise`.")
    database: Database = request.getfixturevalue("sdd_database")
    watch = database.watch()
    sdd_candidate.migrate()
    if settings.exercise:
        sdd_candidate.run(settings.exercise)
    report = watch.finish()
    sdd_explain(*report.details)
    return dict(report.observations)


@pytest.fixture
def frozen_suite_manifest(pytestconfig: pytest.Config) -> Observations:
    """Observes whether the snapshot's tests still stand, and really ran."""
    return {GUARD_OBSERVATION: not pytestconfig.stash[ATTEMPT].judge_suite().findings}


@pytest.fixture
def usage_record(pytestconfig: pytest.Config, sdd_contract: Contract, sdd_explain: Explain) -> Observations:
    """Observes `within_budget`, `nothing_forbidden` and `effects_accounted_for` in the record of --sdd-usage."""
    observations, breaches = pytestconfig.stash[ATTEMPT].case.papers.observe_usage(sdd_contract)
    sdd_explain(*breaches)
    return observations


@pytest.fixture
def signed_review(pytestconfig: pytest.Config, sdd_check: Check, sdd_explain: Explain) -> Observations:
    """Observes `reviewed` for the files at `with: {deliverables: [...]}`, from the reviews of --sdd-review."""
    case = pytestconfig.stash[ATTEMPT].case
    observations, objections = case.papers.observe_review(case.terms.contract, sdd_check, case.candidate, case.root)
    sdd_explain(*objections)
    return observations


@pytest.fixture
def sealed_tests(pytestconfig: pytest.Config, sdd_candidate: Candidate, sdd_check: Check) -> Observations:
    """Observes `all_passed` for the pytest files at `with: {path: ...}` in the verifiers folder."""
    attempt = pytestconfig.stash[ATTEMPT]
    return {"all_passed": run_sealed_tests(sdd_candidate, sdd_check, attempt.verifiers, attempt.case.scratch)}
