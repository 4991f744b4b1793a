"""Check a change's scope and compare its tests with the snapshot's, running nothing.

Exit 0 is clean and 1 is findings. This is not a verdict: `sdd verify` gives one.
"""

import sys
from argparse import ArgumentParser, Namespace

from pytest_sdd.evidence.encoding import encode
from pytest_sdd.flags import add_flags
from pytest_sdd.judge.case import open_case
from pytest_sdd.judge.options import Options
from pytest_sdd.judge.review import review
from pytest_sdd.report.text import printable

EXAMPLE = "sdd check task.yaml --candidate my-branch"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sdd_contract", metavar="CONTRACT", help="the contract's file")
    add_flags(parser.add_argument, "", ("candidate", "trusted", "approved", "approved-by", "amendment"))
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: Namespace) -> int:
    with open_case(Options.of(arguments)) as case:
        result = review(case)
    if arguments.json:
        sys.stdout.buffer.write(encode(result))
    else:
        print(*map(printable, result.lines()), sep="\n")
    return 0 if result.clean else 1
