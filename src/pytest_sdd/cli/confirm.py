"""Read the merged commit back from the remote, check that it holds the candidate, and run the post-commit checks.

Exit 0 is COMPLETED or, for a contract that only delivers a patch, ACCEPTED. A post-commit check that fails or cannot
run gives COMMITTED_BUT_UNVERIFIED and exit 1. The result goes to confirmation.json in the evidence folder.
"""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from pytest_sdd.cli._drafts import add_evidence, print_json, say, text, write_json
from pytest_sdd.flags import add_flags, given_flags
from pytest_sdd.release.confirmation import CONFIRMATION, confirm
from pytest_sdd.release.dossier import read_whole
from pytest_sdd.release.records import Confirmation, State
from pytest_sdd.release.target import Clone
from pytest_sdd.scratch import Scratch

EXAMPLE = "sdd confirm .sdd/attempt"


def add_arguments(parser: ArgumentParser) -> None:
    add_evidence(parser)
    add = parser.add_argument
    add("--target", type=text, metavar="BRANCH", help="where the candidate went (default: the default branch)")
    meaning = "a signed waiver that is not in the evidence folder; may repeat"
    add("--waiver", type=Path, action="append", default=[], metavar="FILE", help=meaning)
    add_flags(add, "", ("verifiers", "python", "isolation", "postgres"))
    add("--json", action="store_true", help="print the confirmation as JSON")


def run(arguments: Namespace) -> int:
    dossier, contract = read_whole(arguments.evidence, arguments.waiver)
    # The checks start in the project root, which need not be the working directory.
    flags = [
        f"--{name}={Path(value).expanduser().absolute() if name in ('verifiers', 'python') else value}"
        for name, value in given_flags(arguments).items()
    ]
    with Scratch() as scratch, closing(Clone(scratch)) as clone:
        target = clone.target(arguments.target, dossier.evidence.value)
        for record in confirm(dossier, contract, clone, target, scratch, flags):
            write_json(dossier.folder / CONFIRMATION, record)
            if not arguments.json:
                say(_lines(record))
    if arguments.json:
        print_json(record)
    return 0 if record.state in (State.COMPLETED, State.ACCEPTED) else 1


def _lines(record: Confirmation) -> list[str]:
    place = f"  {record.final_commit[:12]} on {record.target}" if record.final_commit else ""
    ending = ["The contract only delivers a patch, so it ends at acceptance."] * (record.state is State.ACCEPTED)
    checks = (f"  {check.id}  {check.status}  {check.reason}" for check in record.checks)
    return [*checks, *(f"  {reason}" for reason in record.reasons), *ending, f"state: {record.state}{place}"]
