"""Running ordinary pytest files from the verifiers folder against the candidate."""

import os
import posixpath
from collections.abc import Sequence

from pytest_sdd.candidate.launch import Attachment, Exit
from pytest_sdd.candidate.tree import parents
from pytest_sdd.contract.model import Check
from pytest_sdd.contract.patterns import is_within
from pytest_sdd.errors import NotRun
from pytest_sdd.judge.handle import Candidate
from pytest_sdd.judge.verifier_files import VerifierFolder
from pytest_sdd.results import Status
from pytest_sdd.scratch import Scratch
from pytest_sdd.suite.observe import command_outcome, observe


def run_sealed_tests(candidate: Candidate, check: Check, verifiers: Sequence[VerifierFolder], scratch: Scratch) -> bool:
    """Say whether every test passed. None of the candidate's conftest files or settings applies."""
    wanted = str(check.arguments.get("path", "."))
    for source in reversed(verifiers):
        if (path := source.locate(wanted)) is not None:
            break
    else:
        raise NotRun(f"The verifiers hold no `{wanted}`.", "Correct `with: {path: ...}`, or `suite.verifiers`.")
    folder = scratch.folder("t")
    VerifierFolder(source.name, _needed_by(path, source)).write_to(folder)
    settings = ("-c", os.devnull, f"--rootdir={folder}", f"--confcutdir={folder}", "-p", "no:cacheprovider")

    def run(attachment: Attachment) -> Exit:
        seen = attachment | Attachment(readable=(folder,))
        return candidate.start(["pytest", *settings, str(folder / path)], attachment=seen).wait(check=False)

    observed = observe(run, scratch)
    outcome = command_outcome(check, observed)
    if outcome.status is Status.NOT_RUN or observed.exit.returncode == 5:
        raise NotRun("No sealed test ran.", "See why with --sdd-reveal.")
    return observed.all_passed and outcome.status is Status.PASS


def _needed_by(path: str, source: VerifierFolder) -> dict[str, bytes]:
    """The candidate can read these, so they include no verifier fixture and nothing of another check's."""
    support = {posixpath.join(parent, name) for parent in parents(path) for name in ("conftest.py", "__init__.py")}
    return {
        file: data
        for file, data in source.files.items()
        if (is_within(file, path) or file in support) and not _holds_verifiers(file, data)
    }


def _holds_verifiers(file: str, data: bytes) -> bool:
    is_test = posixpath.basename(file).startswith("test_") or file.endswith("_test.py")
    return file.endswith(".py") and not is_test and any(name in data for name in (b"sdd_candidate", b"sdd_database"))
