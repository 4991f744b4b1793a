"""Judge a pull request on GitHub Actions, or a merge request on GitLab CI.

It fetches the change, looks for a maintainer's `/sdd approve DIGEST` comment with the token in SDD_TOKEN,
builds the candidate's environment in the sandbox, runs `sdd verify`, and adds reports to the evidence.
"""

import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pytest_sdd.adoption.ci.job import TOKEN, prepare
from pytest_sdd.adoption.ci.services import ROLES
from pytest_sdd.evidence.package import EVIDENCE, open_folder, read_contract, read_evidence
from pytest_sdd.flags import add_flags
from pytest_sdd.judge.options import Options
from pytest_sdd.report.disclosure import read_logs
from pytest_sdd.report.problems import digest_to_approve
from pytest_sdd.report.saving import save
from pytest_sdd.scratch import Scratch
lazy from pytest_sdd.report.pages import render_evidence
lazy from pytest_sdd.report.sarif import render_sarif

EXAMPLE = "sdd ci task.yaml --evidence /tmp/evidence"

_PASSED_ON = ("verifiers", "python", "postgres", "shard")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sdd_contract", metavar="CONTRACT", help="the contract's file")
    parser.add_argument("--evidence", dest="sdd_evidence", required=True, metavar="DIR", help="the folder to write")
    add_flags(parser.add_argument, "", _PASSED_ON)
    parser.add_argument("--install", metavar="COMMAND", help="installs the requirements (default: by the lock file)")
    parser.add_argument("--approver", choices=ROLES, default="maintain", help="the least role that may approve")


def run(arguments: Namespace) -> int:
    folder = Path(arguments.sdd_evidence)
    open_folder(folder)
    with Scratch() as scratch:
        options = prepare(
            Options.of(arguments), os.environ, scratch.folder("ci"), role=arguments.approver, install=arguments.install
        )
        given = {name: getattr(options, name) for name in (*_PASSED_ON, "evidence", "approved", "approved_by")}
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in given.items() if value]
        command = [sys.executable, "-I", "-m", "pytest_sdd", "verify", str(options.contract), *flags]
        variables = {name: value for name, value in os.environ.items() if name != TOKEN}
        status = subprocess.call([*command, f"--junitxml={folder / 'junit.xml'}"], env=variables)
    if (folder / EVIDENCE).exists() and not options.shard:
        _add_reports(folder)
    return status


def _add_reports(folder: Path) -> None:
    evidence = read_evidence(folder)
    logs = read_logs(evidence, folder)
    save(folder / "report.html", render_evidence(evidence, read_contract(folder), logs))
    save(folder / "results.sarif", render_sarif(evidence, logs))
    for check in evidence.verification.checks:
        if digest := digest_to_approve(check):
            print(f"To approve, a maintainer comments `/sdd approve {digest}` and runs this job again.")
