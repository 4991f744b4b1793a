"""Show the frozen suite: the snapshot's tests, the files that they depend on, and those that it skips.

The tests run once on the snapshot, in the sandbox. The result is for people: the gate derives its own manifest.
"""

import time
from argparse import ArgumentParser, Namespace
from contextlib import closing
from functools import partial
from pathlib import Path

from pytest_sdd.errors import NotRun, UsageError
from pytest_sdd.evidence.encoding import encode
from pytest_sdd.files import write_atomically
from pytest_sdd.flags import add_flags
from pytest_sdd.judge.case import Case, open_case
from pytest_sdd.judge.options import Options
from pytest_sdd.judge.stage import Stage
from pytest_sdd.judge.trial import run_command
from pytest_sdd.report.text import printable
from pytest_sdd.suite.frozen import FrozenSuite, describe
from pytest_sdd.suite.reference import Reference
from pytest_sdd.suite.runs import Runs

EXAMPLE = "sdd freeze task.yaml\nsdd freeze task.yaml --json -o manifest.json"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sdd_contract", metavar="CONTRACT", help="the contract's file")
    add_flags(parser.add_argument, "", ("candidate", "trusted", "python", "isolation", "postgres"))
    parser.add_argument("--json", action="store_true", help="give it as JSON")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write it here (default: print it)")


def run(arguments: Namespace) -> int:
    with open_case(Options.of(arguments)) as case:
        frozen = _freeze(case)
    text = encode(frozen).decode() if arguments.json else "".join(f"{printable(line)}\n" for line in frozen.lines())
    if arguments.output is None:
        print(text, end="")
        return 0
    try:
        write_atomically(arguments.output, text.encode())
    except OSError as error:
        raise UsageError(f"{arguments.output} cannot be written: {error.strerror}.", "Name another file.") from error
    return 0


def _freeze(case: Case) -> FrozenSuite:
    budget = case.contract.task.budget.seconds
    with closing(Stage(case, case.scratch.folder("e"), time.monotonic() + budget if budget else None)) as stage:
        runs = Runs(case.snapshot, case.spec, partial(run_command, stage), stage.environment_key, case.scratch)
        heard = {}
        for check in case.contract.commands:
            reference = Reference(case.snapshot, check, runs, None)
            survey = reference.manifest().heard
            whole = reference.run().heard if survey.sessions else survey
            if whole.fault:
                raise NotRun(f"{check.id} could not be run on the snapshot: {whole.fault}")
            if whole.sessions:
                heard[check.id] = whole
    if not heard:
        raise NotRun("No command starts pytest on the snapshot, so there is no suite to freeze.", "Add one.")
    return describe(case.change.snapshot, case.snapshot, case.spec, case.contract.commands, heard)
