"""The fixtures that verifiers are built from."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import pytest

from pytest_sdd.contract.model import TABLE_HASH_VERIFIER, Check, Contract
from pytest_sdd.judge.handle import Candidate
from pytest_sdd.judge.outbox import Outbox
from pytest_sdd.judge.trial import Trial

if TYPE_CHECKING:
    from pytest_sdd.database.database import Database

TRIAL = pytest.StashKey[Trial]()


@pytest.fixture
def sdd_candidate(request: pytest.FixtureRequest) -> Candidate:
    """Runs the candidate's code in the sandbox: run, start, call, and changed_paths."""
    return Candidate(request.node.stash[TRIAL])


@pytest.fixture
def sdd_database(request: pytest.FixtureRequest) -> Database:
    """This check's fresh PostgreSQL database: engine, url, table_hash and race."""
    trial: Trial = request.node.stash[TRIAL]
    # A verifier prepares rows in the schema that the candidate expects. The table hash must see the migration itself.
    if not trial.check.uses(TABLE_HASH_VERIFIER):
        trial.migrate()
    return trial.database


@pytest.fixture
def sdd_outbox(request: pytest.FixtureRequest) -> Outbox:
    """A fake message sink, and the messages that the candidate sent to it."""
    trial: Trial = request.node.stash[TRIAL]
    return trial.outbox


@pytest.fixture
def sdd_check(request: pytest.FixtureRequest) -> Check:
    """This check as the contract has it. Its `with` mapping is `arguments`."""
    trial: Trial = request.node.stash[TRIAL]
    return trial.check


@pytest.fixture
def sdd_contract(request: pytest.FixtureRequest) -> Contract:
    """The contract in force."""
    trial: Trial = request.node.stash[TRIAL]
    return trial.stage.case.contract


@pytest.fixture
def sdd_explain(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Adds lines that say why the check failed. A sealed check shows them only under --sdd-reveal."""
    trial: Trial = request.node.stash[TRIAL]
    return lambda *lines: trial.explanation.extend(map(str, lines))
