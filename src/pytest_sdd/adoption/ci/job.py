"""Getting a CI job from a fresh checkout to the point where `sdd verify` can run."""

import sys
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from pytest_sdd.adoption.ci.approvals import Decision
from pytest_sdd.adoption.ci.building import build_environment
from pytest_sdd.adoption.ci.installers import install_script
from pytest_sdd.adoption.ci.services import github_approval, github_git_settings, gitlab_approval
from pytest_sdd.candidate.pipeline import Pipeline, detect_pipeline
from pytest_sdd.errors import NotRun, UsageError
from pytest_sdd.judge.case import open_case, open_repository
from pytest_sdd.judge.options import Options
from pytest_sdd.report.text import printable
from pytest_sdd.scratch import Scratch

TOKEN = "SDD_TOKEN"


def prepare(
    options: Options, environment: Mapping[str, str], folder: Path, *, role: str, install: str | None
) -> Options:
    """Give the options with the approval and the interpreter filled in. The environment is built in `folder`."""
    pipeline = detect_pipeline(environment)
    if not pipeline.pull_request:
        cause = "This is not the pipeline of a pull request, a merge request or a merge queue."
        raise UsageError(cause, "Elsewhere, run `sdd verify`.")
    _fetch(options, pipeline, environment)
    decision = _approval(pipeline, environment, str(options.contract), role)
    options = replace(options, approved=decision.digest, approved_by=decision.approver)
    if options.python:
        return options
    with open_case(options) as case:
        hidden = tuple(filter(None, {case.trusted_terms.verifiers_folder, case.terms.verifiers_folder}))
        script = install_script(case.candidate, case.root, install)
        _say("Building the candidate's environment in the sandbox.")
        return replace(options, python=build_environment(case.candidate, case.root, hidden, script, folder))


def _fetch(options: Options, pipeline: Pipeline, environment: Mapping[str, str]) -> None:
    """Bring in the default branch and the request's commits, as objects only: nothing is checked out."""
    assert pipeline.pull_request
    request, branch = pipeline.pull_request, pipeline.default_branch
    with Scratch() as scratch, open_repository(options.contract, scratch) as repository:
        variables = {"GIT_OBJECT_DIRECTORY": str(repository.git_folder / "objects")}
        if pipeline.service == "github" and environment.get(TOKEN):
            variables |= github_git_settings(environment, environment[TOKEN])
        commits = [each for each in {request.head, request.merged} if repository.answer("cat-file", "-e", each) is None]
        flags = ["--no-tags", "--no-recurse-submodules", "--no-auto-gc"]
        flags += ["--unshallow"] * (repository.git_folder / "shallow").exists()
        wanted = [f"+refs/heads/{branch}:refs/remotes/origin/{branch}", *commits]
        repository.run("fetch", "--quiet", *flags, "--", "origin", *wanted, env=variables)


def _approval(pipeline: Pipeline, environment: Mapping[str, str], contract: str, role: str) -> Decision:
    find = github_approval if pipeline.service == "github" else gitlab_approval
    decision = Decision(None, None, (f"{TOKEN} is not set, so no approval is looked for.",))
    try:
        if token := environment.get(TOKEN):
            decision = find(environment, token, contract, role)
    except NotRun as error:  # Most changes need no approval, and those that do are blocked without one.
        decision = Decision(None, None, (f"No approval could be looked for. {error}",))
    for line in decision.passed_over:
        _say(line)
    if decision.digest:
        _say(f"{decision.approver} approved {decision.digest}.")
    return decision


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
