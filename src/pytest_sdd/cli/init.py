"""Write a standing contract, task.yaml, for the project in this folder.

It finds the default branch and the tests, asks nothing, and never overwrites a file.
"""

import os
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from pytest_sdd.adoption.starter import PLACEHOLDER, WORKFLOWS, Wishes, starter_files
from pytest_sdd.adoption.survey import CONTRACT, Survey, survey_project
from pytest_sdd.candidate.git import Repository
from pytest_sdd.errors import UsageError
from pytest_sdd.report.text import printable
from pytest_sdd.scratch import Scratch

EXAMPLE = """
sdd init
sdd init --verifier --database invoices --ci github
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--verifier", action="store_true", help="add a sample sealed verifier")
    parser.add_argument("--database", nargs="*", metavar="TABLE", help="add PostgreSQL, and protect these tables")
    parser.add_argument(
        "--ci", nargs="?", const="github", choices=WORKFLOWS, help="add the CI recipe, even beside an existing contract"
    )
    parser.add_argument(
        "--source", metavar="URL@COMMIT", help="where CI gets pytest-sdd (default: the git URL that it came from)"
    )


def run(arguments: Namespace) -> int:
    wishes = Wishes(
        verifier=arguments.verifier, tables=arguments.database, service=arguments.ci, source=arguments.source
    )
    with Scratch() as scratch, Repository(Path.cwd(), scratch.folder("objects")) as repository:
        survey = survey_project(repository, Path.cwd())
    files = {os.path.relpath(repository.top / path): text for path, text in starter_files(survey, wishes).items()}
    contract = os.path.relpath(repository.top / survey.root / CONTRACT)
    if os.path.lexists(contract) and wishes.service and not wishes.verifier and wishes.tables is None:
        del files[contract]
    _write(files)
    print(*map(printable, _advice(survey, files, contract)), sep="\n")
    return 0


def _write(files: dict[str, str]) -> None:
    if taken := [path for path in files if os.path.lexists(path)]:
        raise UsageError(f"{taken[0]} exists already, so nothing was written.", "Edit it, or move it away first.")
    try:
        for path in files:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            with open(path, "x", encoding="utf-8") as stream:
                stream.write(text)
    except OSError as error:
        raise UsageError(f"{error.filename} cannot be written: {error.strerror}.") from error


def _advice(survey: Survey, files: dict[str, str], contract: str) -> Iterator[str]:
    yield from (f"Wrote {path}" for path in files)
    if contract in files:
        yield f"It compares each change with {survey.branch}, and runs `{survey.test.line}`."
        for command in (survey.build, survey.test):
            if command and command.needs:
                yield f"`{command.line}` needs {command.needs}. Install it, and list it among the tests' requirements."
        if not survey.has_tests:
            yield f"No tests were found. Write one, or correct the command in {contract}."
    yield from (
        f"In {path}, replace {PLACEHOLDER}@COMMIT with your copy of pytest-sdd and a commit of it."
        for path, text in files.items()
        if PLACEHOLDER in text
    )
    if any(path.endswith(WORKFLOWS["github"]) for path in files):
        yield "In a public repository, allow pull_request_target for that workflow in an Actions event policy."
    paths, gate, flag = shlex.join(files), "pytest --sdd-contract=", "--sdd-trusted"
    if survey.loaded_by_pytest:
        yield f"pytest imports {survey.module} as it starts, and the judge must not. So run the gate as `sdd verify`."
        gate, flag = "sdd verify ", "--trusted"
    yield ""
    yield "Next:"
    yield f"  1. git add {paths} && git commit -m 'Add the pytest-sdd gate'"
    yield f"  2. {gate}{shlex.quote(contract)} {flag}=HEAD"
    yield ""
    if survey.branch_is_default:
        place = f"{'pushed to' if survey.has_remote else 'on'} {survey.branch}"
        yield f"Once that commit is {place}, leave out {flag}."
    elif survey.has_remote:
        yield f"{survey.branch} is a guess at the default branch. `git remote set-head origin --auto` asks the remote."
    else:
        yield f"Once that commit is on {survey.branch}, pass {flag}={shlex.quote(survey.branch)}."
