"""Running a contract's post-commit checks. They go through the gate, with the merged commit as an empty candidate."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from pytest_sdd.contract.fields import contract_bytes
from pytest_sdd.contract.model import Contract
from pytest_sdd.errors import NotRun
from pytest_sdd.evidence.model import Evidence
from pytest_sdd.evidence.package import EVIDENCE, read_evidence

# The run is about a commit on the target, even where a pull request's event has started it.
_PIPELINE_VARIABLES = ("GITHUB_ACTIONS", "GITLAB_CI")


def post_commit_contract(contract: Contract, commit: str) -> Contract:
    # This action would imply the suite guard, which cannot pass where no check starts pytest.
    forbidden = tuple(action for action in contract.task.forbidden_actions if action != "delete_or_weaken_tests")
    return replace(
        contract,
        specification=replace(contract.specification, snapshot=f"git:{commit}"),
        task=replace(contract.task, forbidden_actions=forbidden),
        acceptance=contract.post_commit_checks,
        post_commit_checks=(),
    )


def run_post_commit_checks(
    contract: Contract, commit: str, *, root: Path, objects: Path, scratch: Path, folder: Path, flags: Sequence[str]
) -> Evidence:
    """`objects` holds what was fetched of the commit, and `folder` takes the run's own evidence."""
    file = scratch / "post_commit_checks.yaml"
    file.write_bytes(contract_bytes(post_commit_contract(contract, commit)))
    environment = {name: value for name, value in os.environ.items() if name not in _PIPELINE_VARIABLES}
    environment["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = str(objects)
    fixed = [f"--trusted={commit}", f"--candidate={commit}", f"--evidence={folder.absolute()}"]
    try:
        (folder / EVIDENCE).unlink(missing_ok=True)
        done = subprocess.run(
            [sys.executable, "-I", "-m", "pytest_sdd", "verify", file, *fixed, *flags],
            cwd=root,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    except OSError as error:
        raise NotRun(f"The post-commit checks could not start: {error}.") from error
    if not (folder / EVIDENCE).exists():
        raise NotRun(f"The post-commit checks gave no result: {os.fsdecode(done.stderr).strip()[-1000:]}")
    return read_evidence(folder)
