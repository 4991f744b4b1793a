"""Judge a change against a contract. This is safe to run in any checkout.

It takes the options of `pytest --sdd-contract` without `sdd-`, and pytest's own, such as -k, -x and --junitxml.
Exit 0 is PASS alone; FAIL and INCONCLUSIVE exit 1; a bad contract or option exits 4.
"""

import os
import site
import sys
from argparse import ArgumentParser, Namespace

from pytest_sdd.flags import add_flags
lazy from pytest_sdd.judge.gate import run_gate
lazy from pytest_sdd.judge.options import Options

EXAMPLE = "sdd verify task.yaml --candidate my-branch --junitxml report.xml"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sdd_contract", metavar="CONTRACT", help="the contract's file")
    add_flags(parser.add_argument, "")
    parser.add_argument("--json", action="store_true", help="print the evidence as JSON, and the rest to stderr")
    parser.set_defaults(pytest_arguments=[])


def run(arguments: Namespace) -> int:
    if not (sys.flags.ignore_environment and sys.flags.safe_path):
        # Leave out PYTHONPATH and the working directory, through which a checkout could reach the judge.
        # -I also hides the user's site folder, so it cannot serve where we are installed there.
        flag = "-EP" if __file__.startswith(site.getusersitepackages()) else "-I"
        os.execv(sys.executable, [sys.executable, flag, "-m", "pytest_sdd", *arguments.words])
    return run_gate(Options.of(arguments), arguments.pytest_arguments, as_json=arguments.json)
