"""Draft the review of an exploratory task's deliverables, for a reviewer to sign.

Once it is signed, `--review FILE` gives it to the contract's `signed-review` check.
"""

from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime

from pytest_sdd.authority.review import Review, find_deliverables, reviewing_role
from pytest_sdd.cli._drafts import add_output, how_to_sign, print_json, say, text, write_draft
from pytest_sdd.contract.model import REVIEW_VERIFIER, Check, Contract
from pytest_sdd.digest import digest_document
from pytest_sdd.errors import UsageError
from pytest_sdd.flags import add_flags
from pytest_sdd.judge.case import open_case
from pytest_sdd.judge.options import Options

EXAMPLE = 'sdd review task.yaml --candidate study --summary "sources checked" --author agent -o .sdd/review.json'


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sdd_contract", metavar="CONTRACT", help="the contract's file")
    add("--check", metavar="ID", help="the check to review for, if there are several")
    add("--summary", type=text, required=True, metavar="TEXT", help="what the reviewer found")
    add("--author", type=text, required=True, metavar="NAME", help="who wrote the deliverables, and so cannot sign")
    add("--reject", action="store_true", help="record that the deliverables fall short, which fails the check")
    add_flags(add, "", ("candidate", "trusted", "amendment"))
    add_output(parser, "print it")


def run(arguments: Namespace) -> int:
    with open_case(Options.of(arguments)) as case:
        contract = case.terms.contract
        check = _chosen(contract, arguments.check)
        deliverables, absent = find_deliverables(check, case.candidate, case.root)
    if absent and not arguments.reject:
        raise UsageError(f"The candidate has no {', '.join(absent)}.", "Name it with --candidate, or pass --reject.")
    review = Review(
        schema_version="review/v1",
        task_id=contract.task.task_id,
        contract_version=contract.task.contract_version,
        contract_digest=digest_document(contract),
        check=check.id,
        deliverables=deliverables,
        decision="rejected" if arguments.reject else "accepted",
        summary=arguments.summary,
        conclusions="unverified",
        author=arguments.author,
        created_at=datetime.now(UTC),
    )
    if arguments.output is None:
        print_json(review)
    else:
        write_draft(arguments.output, review)
        say([how_to_sign(arguments.output, reviewing_role(contract, check))])
    return 0


def _chosen(contract: Contract, name: str | None) -> Check:
    checks = [check for check in contract.acceptance if check.uses(REVIEW_VERIFIER)]
    if not checks:
        raise UsageError(f"No check of the contract uses `{REVIEW_VERIFIER}`.", "Add one that names the deliverables.")
    fitting = [check for check in checks if name in (None, check.id)]
    if len(fitting) != 1:
        raise UsageError(
            "Which check is the review for?", f"Pass --check with one of: {', '.join(c.id for c in checks)}."
        )
    return fitting[0]
