"""Record an invariant that a completed task should have kept, and that its checks missed. `sdd metrics` counts it."""

from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime

from pytest_sdd.cli._drafts import add_evidence, add_output, say, text, write_draft
from pytest_sdd.evidence.package import folder_of, read_evidence
from pytest_sdd.release.records import Gap

EXAMPLE = 'sdd gap .sdd/attempt --invariant paused_never_enqueued --description "paused plans still got reminders"'


def add_arguments(parser: ArgumentParser) -> None:
    add_evidence(parser)
    parser.add_argument("--invariant", type=text, required=True, metavar="NAME", help="what should have held")
    parser.add_argument("--description", type=text, required=True, metavar="TEXT", help="what happened")
    add_output(parser, "a new gap-TIME.json in the evidence folder")


def run(arguments: Namespace) -> int:
    evidence, now = read_evidence(arguments.evidence), datetime.now(UTC)
    gap = Gap(
        schema_version="gap/v1",
        task_id=evidence.task.task_id,
        package_id=evidence.package_id,
        invariant=arguments.invariant,
        description=arguments.description,
        found_at=now,
    )
    file = arguments.output or folder_of(arguments.evidence) / f"gap-{now:%Y%m%dT%H%M%S%f}.json"
    write_draft(file, gap)
    say([f"Wrote {file}."])
    return 0
