"""Try git, the trusted ref, each sandbox and each source of PostgreSQL, and give the remedy for what is missing.

Exit 0 means that the gate has all that it needs here.
"""

import sys
from argparse import ArgumentParser, Namespace

from pytest_sdd.adoption.diagnosis import diagnose
from pytest_sdd.evidence.encoding import encode
from pytest_sdd.flags import add_flags
from pytest_sdd.judge.options import Options
from pytest_sdd.report.text import printable

EXAMPLE = "sdd doctor"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sdd_contract", nargs="?", default="task.yaml", metavar="CONTRACT", help="default: task.yaml")
    add_flags(parser.add_argument, "", ("trusted", "postgres"))
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: Namespace) -> int:
    found = []
    for each in diagnose(Options.of(arguments)):
        found.append(each)
        if not arguments.json:
            state = "ok" if each.works else "MISSING" if each.needed else "note"
            print(printable(f"{state:7}  {each.subject:21}  {each.detail}"), flush=True)
            if each.remedy:
                print(printable(f"{'':32}{each.remedy}"))
    ready = all(each.works or not each.needed for each in found)
    if arguments.json:
        sys.stdout.buffer.write(encode({"ready": ready, "diagnoses": found}))
    else:
        print("The gate can run here." if ready else "The gate cannot run here yet.")
    return 0 if ready else 1
