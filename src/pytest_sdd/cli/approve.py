"""Draft the approval of a release, for the contract's commit authority to sign.

It lists the failed checks, the amendments and the accepted test changes, so that the signer has them in view.
"""

from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime

from pytest_sdd.cli._drafts import add_evidence, add_output, how_to_sign, say, text, write_draft
from pytest_sdd.release.dossier import APPROVAL, read_whole
from pytest_sdd.release.records import draft_approval

EXAMPLE = "sdd approve .sdd/attempt --author agent"


def add_arguments(parser: ArgumentParser) -> None:
    add_evidence(parser)
    parser.add_argument(
        "--author", type=text, required=True, metavar="NAME", help="who wrote the change, and so cannot approve it"
    )
    add_output(parser, f"{APPROVAL}.json in the evidence folder, where `sdd release` finds it")


def run(arguments: Namespace) -> int:
    dossier, contract = read_whole(arguments.evidence)
    file = arguments.output or dossier.folder / f"{APPROVAL}.json"
    write_draft(file, draft_approval(dossier.evidence, arguments.author, datetime.now(UTC)))
    say([how_to_sign(file, contract.task.commit_authority)])
    return 0
