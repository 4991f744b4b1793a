"""Draft a waiver for one failed check of one candidate, for the contract's commit authority to sign.

The check must be marked `waivable: true`. Its result stays FAIL: only `sdd release` reads waivers.
"""

from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from pytest_sdd.cli._drafts import add_evidence, add_output, how_to_sign, moment_or_days, say, text, write_draft
from pytest_sdd.contract.document import suggestion
from pytest_sdd.errors import UsageError
from pytest_sdd.release.dossier import WAIVER, read_whole
from pytest_sdd.release.records import Waiver
from pytest_sdd.release.waivers import bar_to_waiving

EXAMPLE = """
sdd waive .sdd/attempt --check style --risk-owner billing-team --remedy "reformat in the next change" \\
    --scope "no effect on customers" --expires 14d --author agent
"""


def add_arguments(parser: ArgumentParser) -> None:
    add_evidence(parser)
    for name, metavar, meaning in (
        ("--check", "ID", "the check that failed"),
        ("--risk-owner", "NAME", "who answers for the risk"),
        ("--remedy", "TEXT", "how the failure will be repaired"),
        ("--scope", "TEXT", "who or what it affects"),
        ("--author", "NAME", "who asks; this person's signature will not count"),
    ):
        parser.add_argument(name, type=text, required=True, metavar=metavar, help=meaning)
    parser.add_argument(
        "--expires", type=moment_or_days, required=True, metavar="WHEN", help="a date or time in UTC, or days: 14d"
    )
    add_output(parser, f"{WAIVER}-CHECK.json in the evidence folder, where `sdd release` finds it")


def run(arguments: Namespace) -> int:
    dossier, contract = read_whole(arguments.evidence)
    evidence, now = dossier.evidence.value, datetime.now(UTC)
    results = {result.id: result for result in evidence.verification.checks}
    if arguments.check not in results:
        raise UsageError(f"The evidence has no check `{arguments.check}`.", suggestion(arguments.check, results))
    if bar := bar_to_waiving(results[arguments.check], contract):
        raise UsageError(bar.reason)
    expiry = now + arguments.expires if isinstance(arguments.expires, timedelta) else arguments.expires
    if expiry <= now:
        raise UsageError(f"The waiver would have expired at {expiry:%Y-%m-%d %H:%M} UTC.", "Give a later --expires.")
    waiver = Waiver(
        schema_version="waiver/v1",
        task_id=evidence.task.task_id,
        contract_version=evidence.task.contract_version,
        contract_digest=evidence.task.contract_digest,
        candidate_tree=evidence.candidate.tree,
        check=arguments.check,
        failure=results[arguments.check].reason,
        risk_owner=arguments.risk_owner,
        remedy=arguments.remedy,
        scope=arguments.scope,
        expires_at=expiry,
        author=arguments.author,
        created_at=now,
    )
    file = arguments.output or dossier.folder / f"{WAIVER}-{quote(arguments.check, safe='')[:200]}.json"
    write_draft(file, waiver)
    say([how_to_sign(file, contract.task.commit_authority)])
    return 0
