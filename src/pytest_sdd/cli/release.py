"""Decide whether a judged candidate may be released now. This never pushes.

It checks the evidence and its signatures against the keys that the target branch holds today, and that the contract,
the candidate and the target are still the ones judged. Exit 0 is yes; 1 is no, with every reason.
"""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from pytest_sdd.cli._drafts import add_evidence, print_json, say, text
from pytest_sdd.release.decision import Decision, decide_release
from pytest_sdd.release.dossier import read_dossier
from pytest_sdd.release.target import Clone
from pytest_sdd.scratch import Scratch

EXAMPLE = "sdd release .sdd/attempt --candidate my-branch"


def add_arguments(parser: ArgumentParser) -> None:
    add_evidence(parser)
    add = parser.add_argument
    add("--target", type=text, metavar="BRANCH", help="where the candidate goes (default: the default branch)")
    add("--candidate", type=text, metavar="REV|PATCH", help="what will be merged (default: as the gate found it)")
    for name in ("approval", "waiver", "amendment"):
        meaning = f"a signed {name} that is not in the evidence folder; may repeat"
        add(f"--{name}", type=Path, action="append", default=[], metavar="FILE", help=meaning)
    add("--json", action="store_true", help="print the decision as JSON")


def run(arguments: Namespace) -> int:
    dossier = read_dossier(
        arguments.evidence, amendments=arguments.amendment, approvals=arguments.approval, waivers=arguments.waiver
    )
    with Scratch() as scratch, closing(Clone(scratch)) as clone:
        target = clone.target(arguments.target, dossier.evidence.value)
        sightings = clone.sightings(arguments.candidate, dossier.evidence.value, dossier.folder)
    decision = decide_release(dossier, target, sightings, datetime.now(UTC))
    if arguments.json:
        print_json(decision)
    else:
        say(_lines(decision))
    return 0 if decision.release else 1


def _lines(decision: Decision) -> list[str]:
    return [
        f"{decision.task_id} {decision.contract_version}: tree {decision.candidate_tree[:12]} onto "
        f"{decision.target} at {decision.target_commit[:12]}, verdict {decision.verdict}",
        *(f"  {refusal.code}: {refusal.reason}" for refusal in decision.refusals),
        *(f"  {note}" for note in decision.notes),
        f"release: {'yes' if decision.release else 'no'}",
    ]
