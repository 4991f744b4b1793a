"""Test a contract: judge each listed candidate, and compare every check's status with the expected one.

Exit 0 means that all statuses are as expected, and 1 that some differ.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pytest_sdd.evidence.encoding import encode
from pytest_sdd.flags import add_flags, given_flags
from pytest_sdd.judge.matrix import run_matrix
from pytest_sdd.report.matrix import matrix_lines
from pytest_sdd.report.saving import save
from pytest_sdd.report.terminal import wants_colour
lazy from pytest_sdd.report.pages import render_matrix

EXAMPLE = "sdd matrix matrix.yaml --html matrix.html"

_PASSED_ON = ("trusted", "verifiers", "python", "isolation", "postgres")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="lists the contract, the candidates and what to expect")
    add_flags(parser.add_argument, "", _PASSED_ON)
    parser.add_argument("--evidence", type=Path, metavar="DIR", help="keep each candidate's evidence under this folder")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write the result as a page")


def run(arguments: Namespace) -> int:
    flags = [f"--{name}={value}" for name, value in given_flags(arguments).items()]
    rows = run_matrix(arguments.file, flags, arguments.evidence)
    if arguments.html:
        save(arguments.html, render_matrix(rows))
    if arguments.json:
        sys.stdout.buffer.write(encode(rows))
    else:
        print(*matrix_lines(rows, colour=wants_colour()), sep="\n")
    return 0 if all(row.agrees for row in rows) else 1
