"""Draft an amendment to a contract, for its commit authority to sign.

Once it is signed, `--amendment FILE` puts the new version in force. The contract's file stays as it is.
"""

from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from pytest_sdd.authority.amendment import Change, draft_amendment
from pytest_sdd.authority.json_files import read_bytes
from pytest_sdd.authority.usage import read_usage
from pytest_sdd.cli._drafts import add_output, how_to_sign, print_json, say, text, write_draft
from pytest_sdd.contract.differences import differences
from pytest_sdd.contract.loader import load_contract
from pytest_sdd.errors import UsageError
from pytest_sdd.flags import add_flags
from pytest_sdd.judge.options import Options
from pytest_sdd.judge.version import open_version

EXAMPLE = """
sdd amend task.yaml --allow-write src/compat.py --reason "the filter lives there" --author agent -o .sdd/a1.json
sdd amend task.yaml --edited copy.yaml --reason "needs more time" --author agent -o .sdd/a1.json
"""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sdd_contract", metavar="CONTRACT", help="the contract's file")
    add("--allow-write", action="append", default=[], type=text, metavar="PATH", help="a pattern to add; may repeat")
    add("--edited", type=Path, metavar="FILE", help="an edited copy of the contract, whose differences are proposed")
    add("--approve", type=text, metavar="DIGEST", help="the gate's digest of edits to tests and trusted files")
    add("--reason", type=text, required=True, metavar="TEXT", help="why the task needs it")
    add("--author", type=text, required=True, metavar="NAME", help="who asks; this person's signature will not count")
    add_flags(add, "", ("trusted", "amendment", "usage"))
    add_output(parser, "print it")


def run(arguments: Namespace) -> int:
    options = Options.of(arguments)
    with open_version(options) as version:
        contract, role = version.terms.contract, version.terms.contract.task.commit_authority
    if not contract.authorities.get(role):
        raise UsageError(
            f"Nobody could sign an amendment: {version.source} has no key for `{role}`.",
            "Add one under `authorities`, or edit the contract in the trusted ref.",
        )
    change = Change(allowed_writes_add=tuple(arguments.allow_write), approve=arguments.approve)
    if arguments.edited:
        edited = load_contract(read_bytes(arguments.edited), str(arguments.edited))
        change = replace(change, fields={each.field: each.new for each in differences(contract, edited)})
    effects = read_usage(options.usage, contract.task).effects if options.usage else ()
    amendment = draft_amendment(
        contract, change, reason=arguments.reason, author=arguments.author, effects=effects, now=datetime.now(UTC)
    )
    if arguments.output is None:
        print_json(amendment)
    else:
        write_draft(arguments.output, amendment)
        say([f"{amendment.from_version} to {amendment.to}: {amendment.impact}", how_to_sign(arguments.output, role)])
    return 0
